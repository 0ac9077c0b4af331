// A sender that has nothing else to do writes the second half of a lent message into its receiver's memory,
// while the receiver reads the first. They arrange that in the loan's slot, which is otherwise unused.
#pragma once

#include "runtime/transport/shm/slot_pool.h"

namespace collc {

class JointCopy {
 public:
  static constexpr std::size_t kLeastBytes = 32 << 10;

  /// The slot must outlive it.
  JointCopy(const Slot& slot, std::size_t message_bytes)
      : slot_(slot),
        first_bytes_(message_bytes / 2 / kPageBytes * kPageBytes),
        second_bytes_(message_bytes - first_bytes_) {}

  std::size_t first_bytes() const { return first_bytes_; }

  /// The receiver offers, and then withdraws, finishes or revokes. `destination` is that of the whole
  /// message.
  void offer(std::byte* destination) const;
  /// Whether the sender has not taken the offer. It then never will.
  bool withdraw() const;
  /// Whether the second half is now in place.
  bool finish(std::byte* destination) const;
  /// For a call that has failed: once it returns, the sender writes no more.
  void revoke(const PeerMemory& sender) const;

  /// The sender's part, if there is an offer. Returns whether there was.
  bool help(const PeerMemory& receiver, const std::byte* message) const;

 private:
  static constexpr std::size_t kPageBytes = 4096;

  /// The kernel reads the target from here, so an emptied one holds back a sender that has yet to enter it.
  struct Offer {
    iovec target;
    double made_at;
  };

  Offer& offered() const { return *reinterpret_cast<Offer*>(slot_.data()); }

  const Slot& slot_;
  std::size_t first_bytes_;
  std::size_t second_bytes_;
};

}  // namespace collc
