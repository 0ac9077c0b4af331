#include "runtime/core/queue_pool.h"

#include <fmt/core.h>

#include "runtime/core/context.h"
#include "runtime/engine/peer_errors.h"

namespace collc {

QueuePool::QueuePool(Context& context, const Membership& team)
    : context_(context),
      team_(team),
      in_host_(context.shm() != nullptr ? &context.shm()->mailbox_of(team.member(team.rank)) : nullptr),
      in_network_(team.wire != Wire::none ? &ucx().mailbox_of(team.member(team.rank)) : nullptr) {}

QueuePool::~QueuePool() {
  for (const Traffic traffic : {Traffic::collectives, Traffic::messages}) {
    if (in_host_ != nullptr) context_.shm()->close(address_of(team_.rank, traffic));
    if (in_network_ != nullptr) ucx().close(address_of(team_.rank, traffic));
  }
}

UcxTransport& QueuePool::ucx() { return context_.ucx(team_.network_transport()); }

ShmPeer& QueuePool::shm_peer(int rank) const {
  ShmPeer* peer = context_.shm()->find_peer(team_.processes[rank]->id);
  if (peer == nullptr) throw Unreachable(ShmPeer::kEnded, rank);
  return *peer;
}

Peer* QueuePool::find_peer(int rank) {
  const ProcessId process = team_.processes[rank]->id;
  if (team_.is_in_shared_memory(rank)) return context_.shm()->find_peer(process);
  return &ucx().peer(process);
}

void QueuePool::post(int rank, ControlMessage message) {
  message.header.source_rank = team_.rank;
  message.header.sender = context_.self().id;
  message.header.from = team_.member(team_.rank);
  message.header.to = team_.member(rank);
  if (Peer* peer = find_peer(rank)) message.send_to(*peer);
}

std::optional<std::string> QueuePool::loss_of(int rank) {
  Peer* peer = find_peer(rank);
  return peer != nullptr ? peer->loss() : ShmPeer::kEnded;
}

void QueuePool::publish(std::string_view notice) {
  if (context_.shm() != nullptr) context_.shm()->notices().publish(team_.member(team_.rank), notice);
}

std::optional<std::string> QueuePool::notice_of(int rank) {
  if (!team_.is_in_shared_memory(rank) || find_peer(rank) == nullptr) return std::nullopt;
  return shm_peer(rank).notices().read(team_.member(rank));
}

void QueuePool::look_for_unread(std::uint64_t calls) {
  const auto next = static_cast<std::uint32_t>(calls);
  std::optional<QueueKey> unread = in_host_ != nullptr ? in_host_->leftover_before(next) : std::nullopt;
  if (!unread && in_network_ != nullptr) unread = in_network_->leftover_before(next);
  if (!unread) return;
  throw Disagreement(fmt::format("rank {} has got a message that it did not expect", team_.rank),
                     unread->sender(), calls - (next - unread->call));
}

}  // namespace collc
