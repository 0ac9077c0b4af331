#include "runtime/device/ipc_queues.h"

#include "runtime/device/short_message.h"

namespace collc {

IpcQueues::IpcQueues(Queues& host_queues, Stream& stream, Geometry geometry, std::vector<std::byte*> slots,
                     int rank, CallSignature signature)
    : host_queues_(host_queues),
      stream_(stream),
      geometry_(geometry),
      slots_(std::move(slots)),
      rank_(rank),
      signature_(signature) {}

IpcQueues::Channel& IpcQueues::channel(int peer, int index) {
  return channels_.try_emplace({peer, index}, *this, peer, index).first->second;
}

SendQueue& IpcQueues::send_queue(int peer, int index) {
  Channel& outgoing = channel(peer, index);
  outgoing.first_slot = slots_taken_;
  slots_taken_ += geometry_.depth;
  return outgoing;
}

bool IpcQueues::progress() {
  bool moved = false;
  for (auto& [key, channel] : channels_) moved |= channel.progress();
  return moved;
}

std::vector<int> IpcQueues::unsettled_peers() const {
  std::vector<int> peers;
  for (const auto& [key, channel] : channels_) {
    if (!channel.is_settled()) peers.push_back(key.first);
  }
  return peers;
}

IpcQueues::Channel::Channel(IpcQueues& queues, int peer, int index)
    : queues_(queues),
      peer_(peer),
      notices_out_(queues.host_queues_.send_queue(peer, index)),
      notices_in_(queues.host_queues_.receive_queue(peer, index)) {}

std::size_t IpcQueues::Channel::next_offset() const {
  return (first_slot + filled_ % queues_.geometry_.depth) * queues_.geometry_.slot_bytes;
}

std::byte* IpcQueues::Channel::reserve(std::size_t /*bytes*/, const Message* /*made_from*/) {
  return filled_ - freed_ < queues_.geometry_.depth ? queues_.slots_[queues_.rank_] + next_offset() : nullptr;
}

void IpcQueues::Channel::commit(std::size_t bytes, CallSignature /*signature*/) {
  unsent_.emplace_back(queues_.stream_.position(), Notice{next_offset(), bytes, true});
  ++filled_;
}

const Message* IpcQueues::Channel::peek() {
  while (arrived_.empty() && read_notice()) {
  }
  return arrived_.empty() ? nullptr : &arrived_.front();
}

void IpcQueues::Channel::release() {
  arrived_.pop_front();
  unsent_.emplace_back(queues_.stream_.position(), Notice{});
}

bool IpcQueues::Channel::read_notice() {
  const std::optional<Notice> notice = receive_short<Notice>(notices_in_, peer_, queues_.signature_);
  if (!notice) return false;
  if (!notice->is_full) {
    ++freed_;
  } else {
    arrived_.push_back({queues_.slots_[peer_] + notice->offset, notice->bytes, queues_.signature_});
  }
  return true;
}

bool IpcQueues::Channel::progress() {
  bool moved = false;
  while (!unsent_.empty() && queues_.stream_.has_reached(unsent_.front().first) &&
         send_short(notices_out_, unsent_.front().second, queues_.signature_)) {
    unsent_.pop_front();
    moved = true;
  }
  // Only while a notice is due: what follows the last one belongs to the peer's next call.
  while (freed_ < filled_ && read_notice()) moved = true;
  return moved;
}

}  // namespace collc
