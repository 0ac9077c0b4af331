#pragma once

#include <map>
#include <memory>

#include "runtime/engine/plan.h"
#include "runtime/transport/shm/slot_queue.h"
#include "runtime/transport/transport.h"
#include "runtime/transport/ucx/network_queue.h"

namespace collc {

/// What plans ask of links. The defaults suit every built-in algorithm,
/// so one fabric usually serves all plans.
struct LinkNeeds {
  int queues_per_peer = 2;
  int buffering = 2;
  int longest_message = 1;  ///< in chunks

  /// Enough for both.
  LinkNeeds with(const PlanShape& shape) const;
};

/// All of a rank's links, with one geometry that all ranks share.
/// Links come into being as plans ask for them.
class QueuePool final : public Queues {
 public:
  struct Surroundings {
    Bootstrap& bootstrap;
    EndpointTable& peers;
    const Hosts& hosts;
    const LendableSegments& segments;
    Transport transport;
  };

  /// Collective.
  QueuePool(const Surroundings& surroundings, int id, LinkNeeds needs);

  bool suits(const PlanShape& shape) const;
  const LinkNeeds& needs() const { return needs_; }
  QueueLimits limits() const { return limits_; }
  /// Long messages that may be under way on a link.
  int window() const {
    return commons_.depth > 0 || !arena_ ? static_cast<int>(2 * commons_.depth) : arena_->geometry().buffers;
  }
  /// Never `automatic`.
  Transport transport_to(int peer) const;
  std::size_t shared_bytes() const { return arena_ ? arena_->size() : 0; }

  SendQueue& send_queue(int peer, int index) override;
  ReceiveQueue& receive_queue(int peer, int index) override;
  NetworkQueue& network_link(int peer, int index);

  void move_sends();
  /// True once all that was sent has left. Only then may a call end, since nobody drives UCX after it.
  bool drain();
  /// The peers of the sends that are not finished.
  std::vector<int> receivers() const;
  /// Before the endpoints close.
  void cancel();

 private:
  using Key = std::pair<int, int>;

  bool network_is_tcp();
  void open_arena();
  void size_network_links(bool tcp);

  Surroundings around_;
  LinkNeeds needs_;
  QueueLimits limits_;
  NetworkCommons commons_;
  std::unique_ptr<SlotArena> arena_;
  std::map<Key, SlotSendQueue> slot_outlets_;
  std::map<Key, SlotReceiveQueue> slot_inlets_;
  std::map<Key, std::unique_ptr<NetworkQueue>> network_links_;
};

}  // namespace collc
