#pragma once

#include <set>

#include "runtime/core/control_message.h"
#include "runtime/core/membership.h"
#include "runtime/transport/shm/slot_queue.h"
#include "runtime/transport/ucx/network_queue.h"

namespace collc {

/// A team's collectives and its sends and receives count their calls apart.
enum class Traffic : std::uint8_t { collectives, messages };

/// What a team's queues share: its mailboxes, and its ways to its peers. Rings, slots and endpoints belong to
/// the context.
class QueuePool {
 public:
  /// The arguments must outlive it.
  QueuePool(Context& context, const Membership& team);
  QueuePool(const QueuePool&) = delete;
  QueuePool& operator=(const QueuePool&) = delete;
  ~QueuePool();

  Context& context() const { return context_; }
  const Membership& team() const { return team_; }
  /// It fills in who sends the message to whom.
  void post(int rank, ControlMessage message);
  /// Why the rank cannot be reached any more, if that is known to be so.
  std::optional<std::string> loss_of(int rank);
  /// For the ranks that share memory with us, who can read it even once we have left.
  void publish(std::string_view notice);
  std::optional<std::string> notice_of(int rank);
  /// The ranks to or from which there have been queues.
  const std::set<int>& contacts() const { return contacts_; }
  /// Only if the team has a network.
  UcxTransport& ucx();
  const std::shared_ptr<SharedBuffers>& shared_buffers() const { return shared_buffers_; }

  /// Throws MismatchError if a message has come for one of the first `calls` collectives, which are over.
  void require_nothing_unread(std::uint64_t calls) {
    if ((in_host_ != nullptr && !in_host_->empty()) || (in_network_ != nullptr && !in_network_->empty()))
      look_for_unread(calls);
  }

 private:
  friend class CallQueues;

  MemberId address_of(int rank, Traffic traffic) const {
    return team_.member(rank) + static_cast<int>(traffic);
  }
  /// Null once its process has ended and been forgotten.
  Peer* find_peer(int rank);
  ShmPeer& shm_peer(int rank) const;
  [[gnu::noinline]] void look_for_unread(std::uint64_t calls);

  Context& context_;
  const Membership& team_;
  Mailbox<Parcel>* in_host_;  ///< of the collectives
  Mailbox<NetworkParcel>* in_network_;
  std::shared_ptr<SharedBuffers> shared_buffers_ = std::make_shared<SharedBuffers>();
  std::set<int> contacts_;
};

}  // namespace collc
