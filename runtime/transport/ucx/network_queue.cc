#include "runtime/transport/ucx/network_queue.h"

#include <algorithm>
#include <utility>

namespace collc {

PageBuffer NetworkCommons::take_buffer() {
  if (free_buffers.empty()) return PageBuffer(slot_bytes);
  PageBuffer buffer = std::move(free_buffers.back());
  free_buffers.pop_back();
  return buffer;
}

void NetworkCommons::give_back(PageBuffer& buffer) {
  if (buffer.data() != nullptr) free_buffers.push_back(std::exchange(buffer, {}));
}

NetworkQueue::NetworkQueue(NetworkCommons& commons, int peer, int index)
    : commons_(commons),
      peer_(peer),
      index_(index),
      endpoint_(commons.peers.endpoint(peer)),
      sends_(window()),
      receives_(window()) {}

bool NetworkQueue::is_done(ucx::Request& request) const {
  const ucs_status_t status = request.status();
  check_peer(status, peer_);
  return status == UCS_OK;
}

Envelope NetworkQueue::envelope(Envelope::Kind kind) {
  return {.kind = kind,
          .fabric = commons_.fabric,
          .link = static_cast<std::uint16_t>(index_),
          .source = commons_.peers.rank(),
          .credit = released_};
}

std::byte* NetworkQueue::staging_for(Send& send) {
  if (send.staging.data() == nullptr) send.staging = commons_.take_buffer();
  return send.staging.data();
}

std::byte* NetworkQueue::reserve(std::size_t /*bytes*/, const Message* /*made_from*/) {
  finish_sends();
  if (sent_ - std::min(credit_, finished_) >= window() || !can_send()) return nullptr;
  return staging_for(send_slot(sent_));
}

SendQueue::Ticket NetworkQueue::send(const ucx::Payload& payload, std::size_t bytes,
                                     CallSignature signature) {
  Send& send = send_slot(sent_);
  send.envelope = envelope(Envelope::Kind::data);
  send.envelope.signature = signature;
  send.envelope.bytes = static_cast<std::uint32_t>(bytes);
  send.envelope.number = sent_++;
  send.bytes_before = std::exchange(bytes_sent_, bytes_sent_ + bytes);
  start(send, payload);
  if ((!finish_sends() || is_backed_up()) && std::ranges::count(commons_.sending, this) == 0)
    commons_.sending.push_back(this);
  return send.envelope.number;
}

void NetworkQueue::commit(std::size_t bytes, CallSignature signature) {
  send({staging_for(send_slot(sent_)), bytes}, bytes, signature);
}

bool NetworkQueue::prefers_zero_copy(const Strided& data) const {
  constexpr std::size_t kLeastRun = 4096;  // below this, a copy costs less than an entry in a gather list
  return data.width >= kLeastRun;
}

SendQueue::Ticket NetworkQueue::send_zero_copy(const Strided& data, CallSignature signature) {
  Send& next = send_slot(sent_);
  commons_.give_back(next.staging);
  if (data.count == 1 || data.stride == data.width)
    return send({data.first, data.bytes()}, data.bytes(), signature);
  next.gather_list.clear();
  for (int i = 0; i < data.count; ++i)
    next.gather_list.push_back({const_cast<std::byte*>(data.first + i * data.stride), data.width});
  return send({next.gather_list.data(), next.gather_list.size(), ucp_dt_make_iov()}, data.bytes(), signature);
}

// The receiver takes in whatever it has given credit for,
// whichever step it is at, so there is no need to recall.
bool NetworkQueue::is_complete(Ticket ticket, bool /*is_urgent*/) {
  finish_sends();
  return finished_ > ticket;
}

bool NetworkQueue::finish_sends() {
  while (finished_ < sent_ && is_finished(send_slot(finished_)))
    commons_.give_back(send_slot(finished_++).staging);
  return finished_ == sent_;
}

bool NetworkQueue::is_backed_up() const {
  constexpr std::uint64_t kLeastSocketBytes = 16 << 10;
  const std::uint64_t first = std::max(credit_, drained_);
  return first < sent_ && bytes_sent_ - sends_[first % window()].bytes_before > kLeastSocketBytes;
}

// A finished send may still be in UCX's own buffer, if the socket was full. A flush would need the peer,
// which may have left the call. But UCX takes one more message only once that buffer is empty, and a credit
// can wait.
bool NetworkQueue::drain() {
  if (!finish_sends()) return false;
  if (is_backed_up()) {
    drained_ = sent_;
    trailer_ = envelope(Envelope::Kind::credit);
    trailer_request_ = endpoint_.send(trailer_.as_header());
  }
  return is_done(trailer_request_);
}

void NetworkQueue::receive(const Envelope& envelope, const ucx::Arrival& arrival) {
  credit_ = std::max(credit_, envelope.credit);  // active messages can overtake each other
  if (envelope.kind != Envelope::Kind::credit) take_in(envelope, arrival);
}

const Message* NetworkQueue::peek() {
  Receive& next = receive_slot(released_);
  return has_arrived(next) ? &next.message : nullptr;
}

void NetworkQueue::release() {
  Receive& done = receive_slot(released_++);
  done.present = false;
  recycle(done);
  if (released_ - reported_ < commons_.depth) return;
  reported_ = released_;
  commons_.peers.post(peer_, envelope(Envelope::Kind::credit));
}

}  // namespace collc
