#include "runtime/core/queue_pool.h"

#include <fmt/core.h>

#include "collc/error.h"
#include "runtime/core/context.h"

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

void QueuePool::look_for_unread(std::uint64_t calls) {
  const auto next = static_cast<std::uint32_t>(calls);
  std::optional<QueueKey> unread = in_host_ != nullptr ? in_host_->leftover_before(next) : std::nullopt;
  if (!unread && in_network_ != nullptr) unread = in_network_->leftover_before(next);
  if (!unread) return;
  throw MismatchError(
      fmt::format("ranks {} and {} disagree on call {}: its collective, schedule, count, type, operator or "
                  "root; rank {} has "
                  "got a message that it did not expect",
                  std::min(team_.rank, unread->sender()), std::max(team_.rank, unread->sender()),
                  calls - (next - unread->call) + 1, team_.rank));
}

}  // namespace collc
