#include "runtime/device/ipc_links.h"

#include "runtime/device/short_message.h"

namespace collc {

IpcLinks::IpcLinks(Links& host_links, Stream& stream, Geometry geometry, std::vector<std::byte*> slots,
                   int rank, Stamp stamp)
    : host_links_(host_links),
      stream_(stream),
      geometry_(geometry),
      slots_(std::move(slots)),
      rank_(rank),
      stamp_(stamp) {}

IpcLinks::Channel& IpcLinks::channel(int peer, int index) {
  return channels_.try_emplace({peer, index}, *this, peer, index).first->second;
}

Outlet& IpcLinks::outlet(int peer, int index) {
  Channel& outgoing = channel(peer, index);
  outgoing.first_slot = slots_taken_;
  slots_taken_ += geometry_.depth;
  return outgoing;
}

bool IpcLinks::progress() {
  bool moved = false;
  for (auto& [link, channel] : channels_) moved |= channel.progress();
  return moved;
}

std::vector<int> IpcLinks::unsettled_peers() const {
  std::vector<int> peers;
  for (const auto& [link, channel] : channels_) {
    if (!channel.is_settled()) peers.push_back(link.first);
  }
  return peers;
}

IpcLinks::Channel::Channel(IpcLinks& links, int peer, int index)
    : links_(links),
      peer_(peer),
      notices_out_(links.host_links_.outlet(peer, index)),
      notices_in_(links.host_links_.inlet(peer, index)) {}

std::size_t IpcLinks::Channel::next_offset() const {
  return (first_slot + filled_ % links_.geometry_.depth) * links_.geometry_.slot_bytes;
}

std::byte* IpcLinks::Channel::reserve(std::size_t /*bytes*/, const Message* /*made_from*/) {
  return filled_ - freed_ < links_.geometry_.depth ? links_.slots_[links_.rank_] + next_offset() : nullptr;
}

void IpcLinks::Channel::commit(std::size_t bytes, Stamp /*stamp*/) {
  unsent_.emplace_back(links_.stream_.position(), Notice{next_offset(), bytes});
  ++filled_;
}

const Message* IpcLinks::Channel::peek() {
  while (arrived_.empty() && read_notice()) {
  }
  return arrived_.empty() ? nullptr : &arrived_.front();
}

void IpcLinks::Channel::release() {
  arrived_.pop_front();
  unsent_.emplace_back(links_.stream_.position(), Notice{});
}

bool IpcLinks::Channel::read_notice() {
  const std::optional<Notice> notice = receive_short<Notice>(notices_in_, peer_, links_.stamp_);
  if (!notice) return false;
  if (notice->bytes == 0) {
    ++freed_;
  } else {
    arrived_.push_back({links_.slots_[peer_] + notice->offset, notice->bytes, links_.stamp_});
  }
  return true;
}

bool IpcLinks::Channel::progress() {
  bool moved = false;
  while (!unsent_.empty() && links_.stream_.has_reached(unsent_.front().first) &&
         send_short(notices_out_, unsent_.front().second, links_.stamp_)) {
    unsent_.pop_front();
    moved = true;
  }
  // Only while a notice is due: what follows the last one belongs to the peer's next call.
  while (freed_ < filled_ && read_notice()) moved = true;
  return moved;
}

}  // namespace collc
