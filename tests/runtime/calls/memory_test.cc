#include <fstream>

#include "tests/runtime/calls/world.h"

namespace collc::test {
namespace {

/// A line of /proc/self/status.
long kibibytes_of(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != field + ":";) {
  }
  long kibibytes = -1;
  status >> kibibytes;
  EXPECT_GE(kibibytes, 0) << field;
  return kibibytes;
}

int mapped_segments() {
  std::ifstream maps("/proc/self/maps");
  int segments = 0;
  for (std::string line; std::getline(maps, line);)
    segments += line.find("/SYSV") != std::string::npos ? 1 : 0;
  return segments;
}

template <class Condition>
bool comes_true(Condition condition) {
  for (int turn = 0; turn < 300 && !condition(); ++turn) pause_for(100);
  return condition();
}

using Memory = InWorld;

TEST_F(Memory, ARootThatRunsAheadOnAThousandCommunicatorsStaysInItsBudget) {
  std::vector<Communicator> copies;
  std::generate_n(std::back_inserter(copies), 1000, [&] { return world_.split(0); });
  std::vector<char> data(400'000, 1);
  const long before = kibibytes_of("VmRSS");
  std::vector<Request> requests;
  if (rank_ == 0) {
    for (Communicator& copy : copies) requests.push_back(copy.start_broadcast(data, 0));
    for (int turn = 0; turn < 20; ++turn, pause_for(10)) requests.back().test();
  }
  world_.barrier();
  for (std::size_t i = 0; i < copies.size() && rank_ != 0; ++i) copies[i].broadcast(data, 0);
  requests.clear();
  EXPECT_LT(kibibytes_of("VmHWM") - before, 64 << 10) << "the messages are 400 MB";
}

TEST_F(Memory, GoesBackOnceItIsIdle) {
  std::vector<int> sent(std::size_t{2'000'000} * size_, 1);
  std::vector<int> received(sent.size(), 1);
  const auto resident = [] { return kibibytes_of("RssAnon") + kibibytes_of("RssShmem"); };
  const auto work = [&] {
    world_.alltoall(sent, sent);
    // A receiver that is late has as many messages waiting as it gives credit for.
    for (int root = 0; root < size_; ++root) {
      pause_for(rank_ == root ? 0 : 400);
      world_.broadcast(received, root);
    }
  };
  // Plans, and UCX's own buffers, come with the first calls and stay.
  work();
  pause_for(6000);
  const long before = resident();
  work();
  const long taken = resident() - before;
  EXPECT_GT(taken, 200) << "it had not gone back";
  EXPECT_TRUE(comes_true([&] { return resident() - before < taken / 2; }))
      << resident() - before << " of " << taken;
  world_.alltoall(sent, received);
  EXPECT_EQ(received, sent);
}

TEST_F(Memory, TagsLeaveNothingBehind) {
  const auto exchange = [&](int first_tag, int tags) {
    for (int tag = first_tag, room = 0; tag < first_tag + tags; ++tag) {
      world_.send(std::span(&tag, 1), next_, tag);
      world_.receive(std::span(&room, 1), previous_, tag);
    }
  };
  exchange(0, 1000);
  const long before = kibibytes_of("RssAnon");
  exchange(1000, 30'000);
  EXPECT_LE(kibibytes_of("RssAnon"), before + 512);
}

using LastOnes = InWorld;

TEST_F(LastOnes, TheSegmentsOfPeersThatHaveExitedAreUnmapped) {
  world_.barrier();
  const int with_peers = mapped_segments();
  { const Communicator ended = std::move(world_); }
  if (rank_ != 0) return;
  EXPECT_TRUE(comes_true([&] { return mapped_segments() == with_peers - (size_ - 1); }));
}

TEST_F(LastOnes, MessagesArriveAfterTheirSenderHasLeft) {
  std::vector<int> data(1000, rank_);
  if (rank_ != 0) pause_for(3000);
  world_.broadcast(data, 0);
  EXPECT_EQ(data.back(), 0);
  for (int peer = 1; peer < size_ && rank_ == 0; ++peer) world_.send(std::span(&peer, 1), peer);
  if (rank_ == 0) return;
  world_.receive(data, 0);
  EXPECT_EQ(data[0], rank_);
}

}  // namespace
}  // namespace collc::test
