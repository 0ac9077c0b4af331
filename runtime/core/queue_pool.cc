#include "runtime/core/queue_pool.h"

#include "collc/error.h"
#include "runtime/core/context.h"

namespace collc {

QueuePool::QueuePool(Context& context, const Membership& team)
    : context_(context),
      team_(team),
      member_(team.member(team.rank)),
      network_(team.wire != Wire::none ? &ucx().queues_of(team.member(team.rank)) : nullptr) {}

QueuePool::~QueuePool() {
  try {
    if (network_ != nullptr) ucx().close(team_.member(team_.rank));
    if (context_.shm() != nullptr) context_.shm()->close(team_.member(team_.rank));
  } catch (const RunError&) {
    // What could not be freed only takes memory.
  }
}

QueuePool::Set& QueuePool::suitable_for(const PlanShape& shape, std::size_t element_bytes) {
  const QueueGeometry geometry = size_queues(team_.connectivity(), shape.needs(element_bytes));
  const std::uint64_t id = hash_with(team_.id, geometry.limits.slot_bytes, geometry.limits.burst,
                                     geometry.network_depth, geometry.ring_buffers, geometry.queues_per_peer);
  const auto known = std::ranges::find(sets_, id, &Set::id_);
  return known != sets_.end() ? *known : sets_.emplace_back(*this, geometry, id);
}

UcxTransport& QueuePool::ucx() { return context_.ucx(team_.network_transport()); }

ShmPeer& QueuePool::shm_peer(int rank) const { return context_.shm()->peer(team_.processes[rank]->id); }

Peer& QueuePool::peer(int rank) {
  if (team_.is_in_shared_memory(rank)) return shm_peer(rank);
  return ucx().peer(team_.processes[rank]->id);
}

void QueuePool::publish(std::string_view notice) {
  if (context_.shm() != nullptr) context_.shm()->notices().publish(team_.member(team_.rank), notice);
}

std::optional<std::string> QueuePool::notice_of(int rank) {
  return team_.is_in_shared_memory(rank) ? shm_peer(rank).notices().read(team_.member(rank)) : std::nullopt;
}

void QueuePool::offer_room() {
  for (auto& [key, queue] : slot_receive_queues_) queue.offer_room();
}

bool QueuePool::has_sent_all() const {
  return context_.shm() == nullptr || !context_.shm()->is_sending_for(member_);
}

std::vector<int> QueuePool::receivers_of_unsent() const {
  std::vector<int> ranks = network_ != nullptr ? network_->receivers() : std::vector<int>();
  for (const int rank : contacts_) {
    if (!team_.is_in_shared_memory(rank)) continue;
    const ShmSender::Fragmented* message = shm_peer(rank).sender().fragmented();
    if (message != nullptr && message->sender == member_) ranks.push_back(rank);
  }
  return ranks;
}

QueueKey QueuePool::Set::slot_key(int sender, int receiver, int index) const {
  return {pool_.team_.member(receiver), static_cast<std::uint32_t>(id_),
          QueueKey::connection_of(sender, index)};
}

std::uint64_t QueuePool::Set::key(int sender, int receiver, int index) const {
  return hash_with(id_, sender, receiver, index);
}

NetworkQueue& QueuePool::Set::network_queue(int peer, int index) {
  const Membership& team = pool_.team_;
  UcxTransport& ucx = pool_.ucx();
  const auto end_of = [&](int rank, int other) {
    return QueueAddress{team.member(rank), key(rank, other, index)};
  };
  NetworkQueue& queue =
      ucx.queue(end_of(team.rank, peer), ucx.peer(team.processes[peer]->id), team.transport_to(peer),
                geometry_.network_depth, geometry_.limits.slot_bytes);
  queue.connect(peer, end_of(peer, team.rank));
  return queue;
}

SendQueue& QueuePool::Set::send_queue(int peer, int index) {
  pool_.contacts_.insert(peer);
  if (!pool_.team_.is_in_shared_memory(peer)) return network_queue(peer, index);
  const int rank = pool_.team_.rank;
  return pool_.slot_send_queues_
      .try_emplace(key(rank, peer, index), pool_.shm_peer(peer), pool_.member_, slot_key(rank, peer, index),
                   geometry_, *pool_.shared_buffers_)
      .first->second;
}

ReceiveQueue& QueuePool::Set::receive_queue(int peer, int index) {
  pool_.contacts_.insert(peer);
  if (!pool_.team_.is_in_shared_memory(peer)) {
    NetworkQueue& queue = network_queue(peer, index);
    queue.open_for_receiving();
    return queue;
  }
  const int rank = pool_.team_.rank;
  return pool_.slot_receive_queues_
      .try_emplace(key(peer, rank, index), pool_.shm_peer(peer), slot_key(peer, rank, index), geometry_,
                   *pool_.shared_buffers_)
      .first->second;
}

}  // namespace collc
