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

bool ShmTransport::is_sending_for(MemberId member) {
  return std::ranges::any_of(with_unsent_, [&](ShmPeer* peer) {
    return peer->sender().fragmented() != nullptr && peer->sender().fragmented()->sender == member;
  });
}

void ShmTransport::exchange_posts(Inbox& inbox) {
  for (auto& [id, peer] : peers_) {
    peer.sender_.ask_for_grants();
    peer.note_blocked();
    for (std::string& post : std::exchange(peer.posts_, {})) inbox.push_back({&peer, std::move(post)});
  }
}

void ShmTransport::close(MemberId member) {
  // Only a call that has failed leaves messages under way, and they follow soon.
  constexpr std::size_t kRemembered = 1024;
  closed_.insert(closed_in_order_.emplace_back(member));
  if (closed_in_order_.size() > kRemembered) {
    closed_.erase(closed_in_order_.front());
    closed_in_order_.pop_front();
  }
  for (auto& [id, peer] : peers_) peer.drop_backlogs_of(member);
}

}  // namespace collc
