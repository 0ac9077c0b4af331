// All that one process sends to another of its host, through one ring.
//
// The receiver takes cells out of the ring whichever call it is in, and keeps those that are for other
// queues. So that this stays bounded, a message costs credit until the receiver has finished with it. A queue
// that is out of credit asks, and gets a grant if its receiver needs the message or has room for it; so no
// queue waits behind another.
#pragma once

#include <list>
#include <optional>
#include <span>
#include <string>

#include "runtime/transport/shm/parcel.h"

namespace collc {

class ShmSender {
 public:
  /// One queue's standing with the receiver.
  struct Standing {
    QueueKey key;
    std::uint64_t allowance;  ///< it may send while less than this is unsettled, of all queues together
    std::uint32_t granted = 0;
    bool is_refused = false;
    bool has_asked = false;
  };

  /// A message that leaves in fragments. Until it has, no other message does.
  struct Fragmented {
    MemberId sender;
    QueueKey key;
    CallSignature signature;
    std::span<const std::byte> unsent;
    PageBuffer copy;  ///< as long as the message; `unsent` lies in it unless that is the caller's memory
  };

  ShmSender(Ring& ring, SlotPool& slots) : ring_(ring), slots_(slots) {}

  bool receiver_can_fetch() const { return ring_.ring().receiver_can_fetch.load(std::memory_order_relaxed); }

  /// Whether the queue has credit or a grant for a message.
  bool admits(Standing& queue) {
    return charged_ - known_settled_ < queue.allowance || admits_after_a_look(queue);
  }
  /// Where to write the content of the next cell, or null.
  std::byte* reserve(std::size_t bytes) { return fragmented_ ? nullptr : ring_.reserve(bytes); }
  void publish(Standing& queue, Cell::Kind kind, std::size_t bytes, CallSignature signature,
               std::size_t cost) {
    ring_.publish(queue.key, kind, bytes, signature);
    charge(queue, cost);
  }
  /// In place of `publish`.
  void send_in_fragments(Standing& queue, Fragmented message);
  Fragmented* fragmented() { return fragmented_ ? &*fragmented_ : nullptr; }
  void forget(Standing& queue);

  /// For the queues that have been refused, and have not asked since.
  void ask_for_grants();
  void note_grant(const QueueKey& key, std::uint32_t messages);
  /// A cell that needs no credit. It waits here if the ring is full.
  void tell(Cell::Kind kind, const QueueKey& key, std::string content = "");

  bool has_unsent() const { return fragmented_ || !untold_.empty(); }
  /// Whether anything left.
  bool send_unsent();

 private:
  struct Untold {
    Cell::Kind kind;
    QueueKey key;
    std::string content;
  };

  [[gnu::noinline]] bool admits_after_a_look(Standing& queue);
  void charge(Standing& queue, std::size_t cost) {
    charged_ += cost;
    if (queue.is_refused) note_admitted(queue);
  }
  [[gnu::noinline]] void note_admitted(Standing& queue);
  bool send_fragment(Fragmented& message);

  RingWriter ring_;
  std::uint64_t charged_ = 0;
  std::uint64_t known_settled_ = 0;
  std::optional<Fragmented> fragmented_;
  SlotPool& slots_;
  std::vector<Standing*> refused_;  ///< or still have a grant
  std::list<Untold> untold_;
  std::array<RingPosition, 4> fragment_ends_{};  ///< of the latest in slots, the oldest first
};

}  // namespace collc
