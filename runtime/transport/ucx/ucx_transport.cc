#include "runtime/transport/ucx/ucx_transport.h"

#include <cstring>
#include <set>

namespace collc {
namespace {

/// A message for a member that closed before these would make a queue that nobody reads. That only costs
/// memory.
constexpr std::size_t kClosedRemembered = 1024;

}  // namespace

bool MemberQueues::drain() {
  for (std::size_t i = sending_.size(); i-- > 0;) {
    if (sending_[i]->drain()) sending_.erase(sending_.begin() + static_cast<std::ptrdiff_t>(i));
  }
  return sending_.empty();
}

std::vector<int> MemberQueues::receivers() const {
  std::vector<int> ranks(sending_.size());
  std::ranges::transform(sending_, ranks.begin(), &NetworkQueue::peer_rank);
  return ranks;
}

void MemberQueues::abandon_sends() {
  std::set<UcxPeer*> stuck;
  for (const auto& [id, queue] : queues_) {
    if (queue->reads_callers_memory()) stuck.insert(&queue->peer());
  }
  for (UcxPeer* peer : stuck) peer->reconnect();
  sending_.clear();
}

UcxTransport::UcxTransport(ProcessId self, const ucx::Context::Needs& needs, Inbox& inbox)
    : inbox_(inbox), endpoints_(self, needs) {
  endpoints_.worker().on_arrival([this](const ucx::Arrival& arrival) { dispatch(arrival); });
}

NetworkQueue& UcxTransport::queue(QueueAddress address, UcxPeer& peer, Transport transport,
                                  std::uint64_t depth, std::size_t slot_bytes) {
  has_had_queues_ = true;
  MemberQueues& member = queues_of(address.member);
  if (const auto known = member.queues_.find(address.queue); known != member.queues_.end())
    return *known->second;
  return *(member.queues_[address.queue] =
               NetworkQueue::make({endpoints_, buffers_, member.sending_, member.call_buffers_, peer,
                                   transport, depth, slot_bytes}));
}

void UcxTransport::dispatch(const ucx::Arrival& arrival) {
  Envelope envelope;
  if (arrival.header.size() != sizeof(envelope)) return;
  std::memcpy(&envelope, arrival.header.data(), sizeof(envelope));
  if (envelope.is_for_queue()) return deliver(envelope, arrival);
  UcxPeer& sender = peer(envelope.source);
  if (envelope.kind == Envelope::Kind::post) {
    sender.note_alive();
    inbox_.push_back({&sender, std::string(static_cast<const char*>(arrival.data), arrival.bytes)});
    return;
  }
  if (envelope.kind == Envelope::Kind::dropped) return sender.note_dropped(envelope.number);
  sender.awaits_data = false;  // either it has all of ours, or it wants no more
  // One that does not wait may be gone already.
  if (envelope.kind == Envelope::Kind::exiting && envelope.number == 1)
    sender.post({.kind = Envelope::Kind::arrived});
}

void UcxTransport::deliver(const Envelope& envelope, const ucx::Arrival& arrival) {
  const auto member = members_.find(envelope.to.member);
  if (member == members_.end()) {
    if (std::ranges::count(recently_closed_, envelope.to.member) > 0) return;
  } else if (member->second.is_closed_ && envelope.kind != Envelope::Kind::closed) {
    return;
  } else if (const auto known = member->second.queues_.find(envelope.to.queue);
             known != member->second.queues_.end()) {
    return known->second->receive(envelope, arrival);
  }
  if (envelope.kind == Envelope::Kind::data || envelope.kind == Envelope::Kind::offer)
    queue(envelope.to, peer(envelope.source), envelope.transport, envelope.depth, envelope.bytes)
        .receive(envelope, arrival);
}

void UcxTransport::close(MemberId member) {
  queues_of(member).is_closed_ = true;
  closing_.push_back(member);
  recently_closed_.push_back(member);
  if (recently_closed_.size() > kClosedRemembered) recently_closed_.pop_front();
  destroy_closed_queues();
}

void UcxTransport::destroy_closed_queues() {
  std::erase_if(closing_, [&](MemberId member) {
    auto& queues = members_.at(member).queues_;
    std::erase_if(queues, [](const auto& entry) { return entry.second->close(); });
    return queues.empty() && members_.erase(member) > 0;
  });
}

bool UcxTransport::arm(Doorbell& doorbell) {
  if (!watcher_) watcher_.emplace(endpoints_.worker().descriptor(), doorbell);
  if (!endpoints_.worker().arm()) return false;
  watcher_->arm();
  return true;
}

void UcxTransport::announce_exit() {
  for (auto& [id, peer] : endpoints_.peers()) {
    // Those that we only receive from are told too, or they would wait for an answer at their own exit.
    if (peer.is_connected())
      peer.post({.kind = Envelope::Kind::exiting, .number = peer.awaits_data ? 1U : 0U});
  }
}

bool UcxTransport::must_outlive_messages() {
  return std::ranges::any_of(endpoints_.peers(),
                             [](auto& entry) { return entry.second.awaits_data && !entry.second.loss(); });
}

}  // namespace collc
