// Flow control between two processes, for all their queues together.
//
// A receiver takes in whatever comes, whichever call it is in, and keeps what no call wants yet. So that this
// stays bounded, a message costs its bytes until the receiver has finished with it. A queue that is out of
// credit asks, and gets a grant if a running call has room for its message. So none waits behind another.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "runtime/transport/queue_key.h"

namespace collc {

/// It covers the receiver's copy, and its record of that.
constexpr std::size_t cost_of_copy(std::size_t bytes) { return bytes + 128; }

/// The sender's side.
class Credit {
 public:
  /// Of one queue, in one call.
  struct Standing {
    void open(std::uint32_t call) {
      key.call = call;
      sent = granted = 0;
    }

    QueueKey key;
    std::int64_t allowance;  ///< it may send while less than this is unsettled, of all queues together
    std::uint32_t sent = 0;
    std::uint32_t granted = 0;  ///< it may send so many messages in any case
    bool is_refused = false;
    bool has_asked = false;
  };

  std::int64_t unsettled() const { return static_cast<std::int64_t>(charged_ - settled_); }
  bool covers(const Standing& queue) const { return unsettled() < queue.allowance; }
  /// Whether the queue has credit or a grant. If not, it will ask.
  bool admits(Standing& queue) {
    if (covers(queue) || queue.sent < queue.granted) return true;
    if (!std::exchange(queue.is_refused, true)) refused_.push_back(&queue);
    return false;
  }
  void charge(Standing& queue, std::size_t cost) {
    charged_ += cost;
    ++queue.sent;
    forget(queue);
  }
  void forget(Standing& queue) {
    if (!queue.is_refused) return;
    queue.is_refused = queue.has_asked = false;
    std::erase(refused_, &queue);
  }

  /// The cost of all messages that the receiver has finished with. Such news may overtake each other.
  void note_settled(std::uint64_t total) { settled_ = std::max(settled_, total); }
  /// For when messages have been lost, which will never be settled.
  void write_off() { charged_ = settled_; }
  void note_grant(const QueueKey& key, std::uint32_t messages) {
    for (Standing* queue : refused_) {
      if (queue->key == key) queue->granted = std::max(queue->granted, messages);
    }
  }
  /// Calls `ask(key, the number of its next message)` for the queues that have been refused, once each time.
  template <class Ask>
  void ask_for_grants(Ask ask) {
    for (Standing* queue : refused_) {
      if (queue->sent >= queue->granted && !std::exchange(queue->has_asked, true))
        ask(queue->key, queue->sent);
    }
  }

 private:
  std::uint64_t charged_ = 0;
  std::uint64_t settled_ = 0;
  std::vector<Standing*> refused_;
};

}  // namespace collc
