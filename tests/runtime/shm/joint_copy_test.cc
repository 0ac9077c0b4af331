#include "runtime/transport/shm/joint_copy.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "runtime/transport/shm/shm_transport.h"

namespace collc::test {
namespace {

class JointCopies : public ::testing::Test {
 protected:
  static constexpr std::size_t kBytes = (64 << 10) + 5;

  JointCopies() {
    sender_.attach(2, receiver_.segment_id(), 2);
    receiver_.attach(1, sender_.segment_id(), 2);
    slot_ = sender_.find_peer(2)->take_slot(128 << 10);
  }
  void SetUp() override {
    if (!sender_.find_peer(2)->can_fetch()) GTEST_SKIP() << "the kernel does not allow cross-memory attach";
  }

  bool help() { return joint_.help(sender_.find_peer(2)->memory(), message_.data()); }
  std::size_t bytes_written() const { return std::ranges::count(destination_, message_[0]); }

  ShmTransport sender_{1};
  ShmTransport receiver_{2};
  Slot slot_;
  const JointCopy joint_{slot_, kBytes};
  const std::vector<std::byte> message_ = std::vector(kBytes, std::byte{7});
  std::vector<std::byte> destination_ = std::vector(kBytes + 1, std::byte{0});
};

TEST_F(JointCopies, TheSenderWritesOnlyTheSecondHalf) {
  joint_.offer(destination_.data());
  ASSERT_TRUE(help());
  EXPECT_FALSE(joint_.withdraw());
  ASSERT_TRUE(joint_.finish(destination_.data()));
  EXPECT_EQ(bytes_written(), kBytes - joint_.first_bytes());
  EXPECT_EQ(destination_[joint_.first_bytes() - 1], std::byte{0});
  EXPECT_EQ(destination_[kBytes], std::byte{0});
}

TEST_F(JointCopies, AWithdrawnOfferIsNotTaken) {
  joint_.offer(destination_.data());
  ASSERT_TRUE(joint_.withdraw());
  EXPECT_FALSE(help());
  EXPECT_EQ(bytes_written(), 0);
}

TEST_F(JointCopies, ARevokedOfferLeavesTheDestinationAlone) {
  joint_.offer(destination_.data());
  joint_.revoke(receiver_.find_peer(1)->memory());
  help();
  EXPECT_EQ(bytes_written(), 0);
}

TEST_F(JointCopies, AnOldOfferIsServedThroughTheSlot) {
  joint_.offer(destination_.data());
  std::this_thread::sleep_for(std::chrono::milliseconds(3));
  ASSERT_TRUE(help());
  EXPECT_EQ(bytes_written(), 0);
  ASSERT_TRUE(joint_.finish(destination_.data()));
  EXPECT_EQ(bytes_written(), kBytes - joint_.first_bytes());
}

}  // namespace
}  // namespace collc::test
