#include <filesystem>

#include "tests/runtime/calls/world.h"

namespace collc::test {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using namespace std::chrono_literals;

using Messages = InWorld;

TEST_F(Messages, GoRoundARingAtEveryLength) {
  for (const std::size_t count : {0, 1, 200, 1100, 5000, 70'000, 3'000'000}) {
    const std::vector<int> sent(count, rank_);
    std::vector<int> room(count + 3, -1);
    Request send = world_.start_send(sent, next_, 5);
    const Received received = world_.receive(room, previous_, 5);
    send.wait();
    EXPECT_EQ(received.bytes, count * sizeof(int));
    EXPECT_EQ(std::ranges::count(room, previous_), count);
    EXPECT_THAT(std::span(room).last(3), Each(-1));
  }
}

TEST_F(Messages, MatchInTheOrderOfPosting) {
  std::array<std::vector<int>, 4> rooms;
  rooms.fill(std::vector<int>(50'000));
  std::array receives{
      world_.start_receive(rooms[0], kAnyRank, 1), world_.start_receive(rooms[1], previous_, 1),
      world_.start_receive(rooms[2], previous_, 2), world_.start_receive(rooms[3], kAnyRank, kAnyTag)};
  world_.barrier();
  // A long message is not overtaken by the short one behind it.
  const std::array messages{std::vector(1, 10), std::vector(50'000, 11), std::vector(1, 12),
                            std::vector(1, 13)};
  const std::array tags{2, 1, 1, 1};
  std::vector<Request> sends;
  sends.reserve(tags.size());
  for (std::size_t i = 0; i < tags.size(); ++i)
    sends.push_back(world_.start_send(messages[i], next_, tags[i]));
  for (Request& receive : receives) receive.wait();
  EXPECT_THAT((std::array{rooms[0][0], rooms[1][0], rooms[2][0], rooms[3][0]}),
              ::testing::ElementsAre(11, 12, 10, 13));
  EXPECT_EQ(receives[3].received().source, previous_);
  EXPECT_EQ(receives[3].received().tag, 1);
}

TEST_F(Messages, MayGoToTheRankItself) {
  for (const std::size_t count : {1, 300'000}) {
    const std::vector<int> sent(count, 7);
    std::vector<int> room(count);
    world_.send(sent, rank_);
    EXPECT_EQ(world_.receive(room, kAnyRank).source, rank_);
    EXPECT_EQ(room, sent);
  }
}

TEST_F(Messages, ThatAreTooLongFailOnlyTheirReceive) {
  for (const std::size_t count : {2, 300'000}) {
    const std::vector<int> sent(count, 7);
    std::vector<int> room(2, -1);
    Request send = world_.start_send(sent, next_);
    EXPECT_THROW(world_.receive(std::span(room).first(1), previous_), MismatchError);
    EXPECT_EQ(room[1], -1);
    try {
      send.wait();
    } catch (const MismatchError&) {
      EXPECT_GT(count, 2) << "a short message has left before anybody knows its room";
    }
    world_.barrier();
  }
}

TEST_F(Messages, AreRefusedForAPeerOrTagThatCannotBe) {
  std::vector<int> data(1);
  EXPECT_THROW(world_.send(data, size_), UsageError);
  EXPECT_THROW(world_.send(data, kAnyRank), UsageError);
  EXPECT_THROW(world_.send(data, next_, kAnyTag), UsageError);
  EXPECT_THROW(world_.receive(data, size_), UsageError);
}

TEST_F(Messages, AReceiveOutlastsTheTimeOutWhileNobodyWaitsForIt) {
  Communicator impatient = connect(500ms);
  std::vector<int> room(1);
  Request standing = impatient.start_receive(room, previous_);
  for (int turn = 0; turn < 16; ++turn) {
    pause_for(50);
    EXPECT_FALSE(standing.test());
  }
  world_.barrier();
  impatient.send(std::span(&rank_, 1), next_);
  world_.barrier();
  standing.wait();
  EXPECT_EQ(room[0], previous_);
}

TEST_F(Messages, AReceiveWithATimeOutOfItsOwnFailsAlone) {
  std::vector<int> room(1);
  Request receive = world_.start_receive(room, previous_, 3);
  receive.set_timeout(100ms);
  EXPECT_THAT([&] { receive.wait(); }, ThrowsMessage<TimeoutError>(HasSubstr("tag 3")));
  world_.barrier();
  world_.send(std::span(&rank_, 1), next_, 3);
  world_.receive(room, previous_, 3);
  EXPECT_EQ(room[0], previous_);
}

TEST_F(Messages, TakeNoThreadForAReceive) {
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  constexpr int kTags = 2000;
  const std::ptrdiff_t before = threads();
  std::vector<int> rooms(kTags);
  std::vector<Request> receives;
  receives.reserve(kTags);
  for (int tag = 0; tag < kTags; ++tag)
    receives.push_back(world_.start_receive(std::span(&rooms[tag], 1), previous_, tag));
  EXPECT_LE(threads(), before + 2) << "the context has two of its own at most";
  for (int tag = kTags - 1; tag >= 0; --tag) world_.send(std::span(&tag, 1), next_, tag);
  for (int tag = 0; tag < kTags; ++tag) {
    receives[tag].wait();
    EXPECT_EQ(rooms[tag], tag);
  }
}

}  // namespace
}  // namespace collc::test
