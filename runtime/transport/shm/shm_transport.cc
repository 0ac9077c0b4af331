#include "runtime/transport/shm/shm_transport.h"

#include "collc/error.h"

namespace collc {

ShmTransport::ShmTransport(ProcessId self, std::size_t most_bytes)
    : heap_(most_bytes), header_(SharedHeap::header_of(heap_.own())) {
  header_.process = self;
  header_.memory = PeerMemory::own(header_.process);
}

void ShmTransport::attach(ProcessId process, Segment::Id segment_id, int peers) {
  if (peers_.contains(process)) return;
  const Segment& segment = heap_.segment(segment_id);
  if (segment.size() < sizeof(SegmentHeader) || SharedHeap::header_of(segment).process != process)
    throw RunError("two hosts look like one; give them different host names");
  peers_.try_emplace(process, *this, segment, ring_capacity(peers));
}

bool ShmTransport::send_unsent() {
  bool has_sent = false;
  for (ShmPeer* peer : std::exchange(with_unsent_, {})) has_sent |= peer->send_unsent();
  return has_sent;
}

ShmPeer* ShmTransport::find_peer(ProcessId process) {
  const auto known = peers_.find(process);
  return known != peers_.end() ? &known->second : nullptr;
}

void ShmTransport::exchange_posts(Inbox& inbox) {
  for (auto& [id, peer] : peers_) {
    ShmSender& sender = peer.sender_;
    sender.credit().ask_for_grants(
        [&](const QueueKey& key, std::uint32_t message) { sender.tell(Cell::Kind::ask, key, message); });
    peer.note_blocked();
    for (std::string& post : std::exchange(peer.posts_, {})) inbox.push_back({&peer, std::move(post)});
  }
}

void ShmTransport::close(MemberId member) {
  mailroom_.close(member, [](Parcel parcel) { parcel.from->release(std::move(parcel)); });
}

void ShmTransport::trim() {
  if (slots_.take_use()) return;
  for (auto& [id, peer] : peers_) peer.spare_ = {};
  slots_.give_memory_back();
}

void ShmTransport::forget_lost_peers(const std::function<bool(ProcessId)>& is_needed) {
  wake_peers();
  for (auto each = peers_.begin(); each != peers_.end();) {
    ShmPeer& peer = each->second;
    // A message in a mailbox may lie in that segment, even if another process has passed it on.
    if (!peer.loss() || is_needed(each->first) || peer.head() != nullptr ||
        !mailroom_.has_only_empty_mailboxes()) {
      ++each;
      continue;
    }
    const Segment::Id segment = peer.segment_.id();
    std::erase(with_unsent_, &peer);
    each = peers_.erase(each);
    heap_.unmap(segment);
  }
}

}  // namespace collc
