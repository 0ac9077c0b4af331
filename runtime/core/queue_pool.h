#pragma once

#include <list>
#include <memory_resource>
#include <set>

#include "runtime/core/membership.h"
#include "runtime/engine/plan.h"
#include "runtime/transport/shm/slot_queue.h"

namespace collc {

class MemberQueues;
class NetworkQueue;
class UcxTransport;

/// A team's queues, made as its plans ask for them. They are small: slots and endpoints belong to the
/// context.
class QueuePool {
 public:
  /// Those of one geometry.
  class Set final : public Queues {
   public:
    Set(QueuePool& pool, const QueueGeometry& geometry, std::uint64_t id)
        : pool_(pool), geometry_(geometry), id_(id) {}

    QueueLimits limits() const { return geometry_.limits; }
    SendQueue& send_queue(int peer, int index) override;
    ReceiveQueue& receive_queue(int peer, int index) override;

   private:
    friend class QueuePool;

    std::uint64_t key(int sender, int receiver, int index) const;
    QueueKey slot_key(int sender, int receiver, int index) const;
    NetworkQueue& network_queue(int peer, int index);

    QueuePool& pool_;
    QueueGeometry geometry_;
    std::uint64_t id_;
  };

  /// The arguments must outlive it.
  QueuePool(Context& context, const Membership& team);
  QueuePool(const QueuePool&) = delete;
  QueuePool& operator=(const QueuePool&) = delete;
  ~QueuePool();

  /// Every rank finds the same geometry for a shape.
  Set& suitable_for(const PlanShape& shape, std::size_t element_bytes);
  Peer& peer(int rank);
  /// For the ranks that share memory with us, who can read it even once we have left.
  void publish(std::string_view notice);
  std::optional<std::string> notice_of(int rank);
  /// The ranks to or from which there are queues.
  const std::set<int>& contacts() const { return contacts_; }
  /// For when nothing moves.
  void offer_room();
  /// Whether all that was sent within the host has left this process.
  bool has_sent_all() const;
  /// The ranks whose messages have not, within the host or over the network.
  std::vector<int> receivers_of_unsent() const;
  /// Only if the team has a network.
  UcxTransport& ucx();
  /// Null if it has none.
  MemberQueues* network() const { return network_; }
  const std::shared_ptr<SharedBuffers>& shared_buffers() const { return shared_buffers_; }

 private:
  ShmPeer& shm_peer(int rank) const;

  Context& context_;
  const Membership& team_;
  MemberId member_;
  MemberQueues* network_;
  std::shared_ptr<SharedBuffers> shared_buffers_ = std::make_shared<SharedBuffers>();
  std::list<Set> sets_;
  std::pmr::monotonic_buffer_resource arena_;  ///< keeps the queues on few pages
  std::pmr::map<std::uint64_t, SlotSendQueue> slot_send_queues_{&arena_};
  std::pmr::map<std::uint64_t, SlotReceiveQueue> slot_receive_queues_{&arena_};
  std::set<int> contacts_;
};

}  // namespace collc
