// What errors say, and going on after them. These need three or more ranks.
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>

#include "tests/runtime/calls/world.h"

namespace collc::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class Losses : public InWorld {
 protected:
  template <class Expected, class Action>
  static Expected error_of(Action action) {
    try {
      action();
    } catch (const Expected& error) {
      return error;
    }
    ADD_FAILURE() << "there was no error";
    return Expected("");
  }

  static int sum_over(Communicator& ranks, int value) {
    std::array data{value};
    ranks.allreduce(data, data);
    return data[0];
  }

  /// In no call, until all the others have said so.
  void stay_away(const std::string& name) const {
    for (int rank = 0; rank < size_; ++rank) {
      while (rank != rank_ && !std::filesystem::exists(name + std::to_string(rank))) pause_for(5);
    }
  }
  void release(const std::string& name) const { std::ofstream(name + std::to_string(rank_)).put('\n'); }
};

TEST_F(Losses, BothSidesOfAMismatchAreGivenWithTheirRanksInTheWorld) {
  Communicator reversed = world_.split(0, -rank_);
  std::vector<float> data(4);
  const auto error = error_of<MismatchError>([&] {
    reversed.allreduce(data, data, rank_ == 0 ? ReduceOp::max : ReduceOp::sum);
    reversed.barrier();
  });
  EXPECT_THAT(error.what(), ContainsRegex("^ranks 0 and [1-9] disagree on call 1 of communicator"));
  EXPECT_THAT(error.what(),
              ContainsRegex("rank 0 .host [^,]+, pid [0-9]+. has allreduce of 4 float .max., by"));
  EXPECT_THAT(error.what(),
              ContainsRegex("rank [1-9] .host [^,]+, pid [0-9]+. has allreduce of 4 float .sum., by"));
  EXPECT_EQ(error.absent_rank(), RunError::kNoRank);
  EXPECT_EQ(sum_over(world_, error.is_echo() ? 0 : 1), 1);
}

TEST_F(Losses, AWrongRootIsFoundAlthoughThatRankHasGoneOn) {
  Communicator ranks = connect(std::chrono::seconds(0));
  std::array data{1};
  if (rank_ == 0) {
    ranks.reduce(data, data, 1);
    return stay_away("root");
  }
  const auto error = error_of<MismatchError>([&] {
    ranks.broadcast(data, 0);
    ranks.barrier();
  });
  EXPECT_THAT(error.what(), HasSubstr("has reduce of 1 int32 (sum), root 1"));
  EXPECT_THAT(error.what(), ContainsRegex("has broadcast of [^,]+, root 0"));
  release("root");
}

TEST_F(Losses, ATimeOutFollowsTheWaitsIntoAnotherCommunicator) {
  Communicator hasty = connect(std::chrono::seconds(2)).split(rank_ < 2 ? 0 : 1);
  sum_over(world_, 1);
  std::array data{0};
  if (rank_ == 0) {
    const auto error = error_of<TimeoutError>([&] { hasty.barrier(); });
    EXPECT_THAT(error.what(), ContainsRegex("^timed out after [^:]+: rank 2 is in no call .host "));
    EXPECT_THAT(
        error.what(),
        ContainsRegex("rank 0 waits for rank 1 in call 1 of communicator .... .ranks 0 and 1.: barrier"));
    EXPECT_THAT(error.what(), HasSubstr("rank 1 waits for rank 2 in a receive of"));
    EXPECT_THAT(error.what(), ContainsRegex("rank 2 last finished call 1 of [^:]+: allreduce of 1 int32"));
    EXPECT_EQ(error.absent_rank(), RunError::kNoRank) << "it is not of this communicator";
    release("chain");
  } else if (rank_ == 1) {
    world_.receive(data, 2);
  } else if (rank_ == 2) {
    while (!std::filesystem::exists("chain0")) pause_for(5);
    world_.send(data, 1);
  }
}

TEST_F(Losses, TheFlightRecordHasTheLastCallsAndIsPrivate) {
  for (int call = 0; call < 1000; ++call) sum_over(world_, call);
  Communicator doomed = world_.split(0);
  if (rank_ == 0) doomed.abort();
  const std::string message = error_of<AbortedError>([&] { doomed.barrier(); }).what();
  const std::filesystem::path record = message.substr(message.rfind(' ') + 1);
  EXPECT_EQ(record.filename(), "rank-" + std::to_string(rank_) + ".txt");
  const std::string text = (std::ostringstream() << std::ifstream(record).rdbuf()).str();
  EXPECT_THAT(text, HasSubstr("the communicator was aborted\n  that was rank 0 (host "));
  EXPECT_THAT(text, ContainsRegex("finished +call 1000 of [^:]+: allreduce of 1 int32"));
  EXPECT_THAT(text, ::testing::Not(HasSubstr("call 700 of")));
  EXPECT_EQ(std::filesystem::status(record.parent_path()).permissions(), std::filesystem::perms::owner_all);
}

TEST_F(Losses, AnotherThreadAbortsTheCallsOfAllRanks) {
  Communicator ranks = connect(std::chrono::seconds(0));
  std::jthread watchdog;
  if (rank_ == 0) {
    watchdog = std::jthread([&] {
      pause_for(50);
      ranks.abort();
    });
  }
  std::array data{0};
  EXPECT_THROW(rank_ == 1 ? void(ranks.receive(data, 0)) : ranks.barrier(), AbortedError);
  EXPECT_THROW(ranks.send(data, next_), AbortedError);
  Communicator again = ranks.shrink();
  EXPECT_EQ(sum_over(again, 1), size_);
}

TEST_F(Losses, TheOthersGoOnWithoutARankThatIsLate) {
  Communicator ranks = connect(std::chrono::seconds(2));
  if (rank_ == 0) {
    stay_away("late");
    EXPECT_THROW(ranks.barrier(), TimeoutError);
    EXPECT_THAT(error_of<RunError>([&] { ranks.shrink(); }).what(), HasSubstr("go on without this one"));
    return;
  }
  EXPECT_EQ(error_of<TimeoutError>([&] { ranks.barrier(); }).absent_rank(), 0);
  Communicator rest = ranks.shrink();
  std::vector<int> expected(size_ - 1);
  std::iota(expected.begin(), expected.end(), 1);
  EXPECT_EQ(rest.world_ranks(), expected);
  EXPECT_EQ(sum_over(rest, rank_), size_ * (size_ - 1) / 2);
  release("late");
}

TEST_F(Losses, AHealthyCommunicatorShrinksByWhatAnyRankExcludes) {
  EXPECT_THROW(world_.shrink(std::array{size_}), UsageError);
  if (rank_ != 1) {
    Communicator rest = rank_ == 2 ? world_.shrink(std::array{1}) : world_.shrink();
    EXPECT_EQ(sum_over(rest, 1), size_ - 1);
  }
  EXPECT_EQ(sum_over(world_, 1), size_);
}

}  // namespace
}  // namespace collc::test
