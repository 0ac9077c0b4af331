#include <filesystem>
#include <fstream>

#include "tests/runtime/calls/world.h"

namespace collc::test {
namespace {

using ::testing::Each;
using namespace std::chrono_literals;

/// The ranks' shared directory lets them signal each other with no call.
void announce(const std::string& name) { std::ofstream(name).flush(); }

bool comes(const std::string& name) {
  for (int turn = 0; turn < 3000 && !std::filesystem::exists(name); ++turn) pause_for(10);
  return std::filesystem::exists(name);
}

using Overlap = InWorld;

TEST_F(Overlap, ALaterCallSendsWhileAnEarlierOneWaits) {
  Communicator pair = world_.split(rank_ / 2);
  if (pair.size() < 2) return;
  std::vector<int> first(1, rank_);
  std::vector<int> second(1, rank_);
  const std::string done = "overlapped-" + std::to_string(rank_ / 2);
  if (pair.rank() == 0) {
    // This rank then makes no call until the other has both results.
    const std::array requests{pair.start_broadcast(first, 1), pair.start_broadcast(second, 0)};
    announce("started-" + done);
    EXPECT_TRUE(comes(done));
    return;
  }
  ASSERT_TRUE(comes("started-" + done));
  pair.broadcast(first, 1);
  pair.broadcast(second, 0);
  announce(done);
  EXPECT_EQ(second[0], rank_ - 1);
}

TEST_F(Overlap, CallsCompleteInOrder) {
  std::vector<int> large(400'000, 1);
  std::vector<int> small(1, 1);
  Request first = world_.start_allreduce(large, large);
  world_.start_allreduce(small, small).wait();
  EXPECT_THAT(large, Each(size_));
  EXPECT_TRUE(first.test());
}

TEST_F(Overlap, ACallThatUsesAnEarlierOnesBufferFollowsIt) {
  for (const std::size_t count : {1, 100'000}) {
    std::vector<std::int64_t> a(count, 1);
    std::vector<std::int64_t> b(count);
    std::vector<std::int64_t> c(count, 5);
    pause_for(20 * rank_);
    std::vector<Request> requests;
    requests.push_back(world_.start_allreduce(a, b));
    requests.push_back(world_.start_allreduce(b, b));
    requests.push_back(world_.start_allreduce(c, a));  // it writes what the first one reads
    requests.clear();
    EXPECT_THAT(b, Each(size_ * size_));
    EXPECT_THAT(a, Each(5 * size_));
  }
}

TEST_F(Overlap, ThousandsOfCallsMayBePending) {
  std::vector<int> values(5000, 1);
  std::vector<Request> requests;
  requests.reserve(values.size());
  pause_for(rank_ == 0 ? 100 : 0);
  for (int& value : values)
    requests.push_back(world_.start_allreduce(std::span(&value, 1), std::span(&value, 1)));
  requests.back().wait();
  EXPECT_THAT(values, Each(size_));
}

TEST_F(Overlap, ARootRunsAheadWithShortCalls) {
  constexpr int kCalls = 100;
  if (rank_ != 0) {
    ASSERT_TRUE(comes("ran-ahead"));
  }
  for (int call = 0; call < kCalls; ++call) {
    int value = rank_ == 0 ? call : -1;
    world_.broadcast(std::span(&value, 1), 0);
    EXPECT_EQ(value, call);
  }
  announce("ran-ahead");
}

TEST_F(Overlap, ARootIsHeldBackWithLongCalls) {
  // While the other ranks wait on this one, they take in all that comes.
  Communicator other = world_.split(0);
  std::vector<std::vector<char>> all(100, std::vector<char>(1 << 20));
  std::vector<Request> requests;
  if (rank_ == 0) {
    for (std::vector<char>& each : all) requests.push_back(world_.start_broadcast(each, 0));
    for (int turn = 0; turn < 50; ++turn, pause_for(5)) EXPECT_FALSE(requests.back().test());
  }
  other.barrier();
  if (rank_ == 0) return;
  for (std::vector<char>& each : all) world_.broadcast(each, 0);
}

TEST_F(Overlap, ACallHasATimeOutOfItsOwn) {
  Communicator doomed = world_.split(0);
  if (rank_ == 0) {
    Request request = doomed.start_barrier();
    request.set_timeout(100ms);
    EXPECT_THROW(request.wait(), TimeoutError);
  }
  world_.barrier();
}

using WithAThread = InWorld;

TEST_F(WithAThread, CallsFinishWhileTheProgramMakesNone) {
  std::vector<int> data(2'000'000, 1);
  std::vector<int> message(500'000, rank_);
  std::vector<int> room(message.size());
  std::array requests{world_.start_allreduce(data, data), world_.start_send(message, next_),
                      world_.start_receive(room, previous_)};
  if (rank_ != 0) {
    EXPECT_TRUE(comes("finished"));
  }
  for (Request& request : requests) request.wait();
  announce("finished");
  EXPECT_THAT(data, Each(size_));
  EXPECT_THAT(room, Each(previous_));
}

}  // namespace
}  // namespace collc::test
