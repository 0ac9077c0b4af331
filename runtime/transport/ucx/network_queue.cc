#include "runtime/transport/ucx/network_queue.h"

#include <fmt/core.h>

#include "collc/error.h"

namespace collc {

std::unique_ptr<NetworkQueue> NetworkQueue::make(const Setup& setup) {
  if (setup.transport == Transport::tag) return make_tag_queue(setup);
  return setup.transport == Transport::rma ? make_rma_queue(setup) : make_active_message_queue(setup);
}

NetworkQueue::NetworkQueue(const Setup& setup) : setup_(setup), sends_(window()), receives_(window()) {}

void NetworkQueue::connect(int peer_rank, QueueAddress other_end) {
  peer_rank_ = peer_rank;
  other_end_ = other_end;
  endpoint();  // also where we only receive, since it is what tells of the peer's loss
}

ucx::Endpoint& NetworkQueue::endpoint() const {
  try {
    return peer().endpoint();
  } catch (const PeerLostError& error) {
    throw PeerLostError(fmt::format("cannot reach rank {}: {}", peer_rank_, error.what()));
  }
}

void NetworkQueue::check(ucs_status_t status) const {
  if (status != UCS_OK && status != UCS_INPROGRESS)
    throw PeerLostError(fmt::format("lost rank {}: {}", peer_rank_, ucs_status_string(status)));
}

bool NetworkQueue::is_done(ucx::Request& request) const {
  const ucs_status_t status = request.status();
  check(status);
  return status == UCS_OK;
}

Envelope NetworkQueue::envelope(Envelope::Kind kind) const {
  return {.kind = kind,
          .transport = setup_.transport,
          .depth = static_cast<std::uint16_t>(setup_.depth),
          .source = setup_.endpoints.self(),
          .to = other_end_,
          .bytes = setup_.slot_bytes,
          .credit = released_};
}

std::byte* NetworkQueue::reserve(std::size_t bytes, const Message* /*made_from*/) {
  finish_sends();
  if (sent_ - std::min(credit_, finished_) >= window() || !can_send()) return nullptr;
  PageBuffer& staging = send_slot(sent_).staging;
  if (staging.data() == nullptr) staging = setup_.buffers.take(bytes);
  return staging.data();
}

SendQueue::Ticket NetworkQueue::send(const ucx::Payload& payload, std::size_t bytes,
                                     CallSignature signature) {
  Send& send = send_slot(sent_);
  send.envelope = envelope(Envelope::Kind::data);
  send.envelope.signature = signature;
  send.envelope.bytes = bytes;
  send.envelope.number = sent_++;
  send.bytes_before = std::exchange(bytes_sent_, bytes_sent_ + bytes);
  peer().awaits_data = true;
  start(send, payload);
  if ((!finish_sends() || is_backed_up()) && std::ranges::count(setup_.sending, this) == 0)
    setup_.sending.push_back(this);
  return send.envelope.number;
}

void NetworkQueue::commit(std::size_t bytes, CallSignature signature) {
  send_slot(sent_).is_zero_copy = false;
  send({send_slot(sent_).staging.data(), bytes}, bytes, signature);
}

// UCX copies a gather list through small buffers on both sides, where one copy of ours lets it use RDMA. Over
// TCP a failed call could not take its memory back: UCX crashes on a half-sent fragment, whether its endpoint
// is closed or its memory freed.
bool NetworkQueue::prefers_zero_copy(const Strided& data) const {
  constexpr std::size_t kLeastBytes = 4096;
  return data.width >= kLeastBytes && data.is_one_run() && !peer().is_over_tcp();
}

SendQueue::Ticket NetworkQueue::send_zero_copy(const Strided& data, CallSignature signature) {
  Send& next = send_slot(sent_);
  setup_.buffers.give_back(next.staging);
  next.is_zero_copy = true;
  ucp_mem_h memory = setup_.call_buffers.registration_of({data.first, data.bytes()});
  if (memory == nullptr) ucx::forget_doubtful_registrations({data.first, data.bytes()});
  return send({.data = data.first, .count = data.bytes(), .memory = memory}, data.bytes(), signature);
}

// The receiver takes in whatever it has given credit for, whichever step it is at, so urgency changes
// nothing.
bool NetworkQueue::is_complete(Ticket ticket, bool /*is_urgent*/) {
  finish_sends();
  return finished_ > ticket;
}

bool NetworkQueue::finish_sends() {
  while (finished_ < sent_ && is_finished(send_slot(finished_)))
    setup_.buffers.give_back(send_slot(finished_++).staging);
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
    trailer_request_ = endpoint().send(trailer_.as_header());
  }
  // The trailer carries nothing, so it may fail: a peer that has all our data is free to exit.
  return trailer_request_.status() != UCS_INPROGRESS;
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
  if (released_ - reported_ < setup_.depth) return;
  reported_ = released_;
  peer().post(envelope(Envelope::Kind::credit));
}

bool NetworkQueue::reads_callers_memory() {
  return std::ranges::any_of(
      sends_, [](Send& send) { return send.is_zero_copy && send.request.status() == UCS_INPROGRESS; });
}

bool NetworkQueue::close() {
  const auto is_under_way = [](auto& transfer) { return transfer.request.status() == UCS_INPROGRESS; };
  if (std::ranges::any_of(sends_, is_under_way) || trailer_request_.status() == UCS_INPROGRESS ||
      std::ranges::any_of(receives_, is_under_way))
    return false;
  for (Receive& receive : receives_) setup_.buffers.give_back(receive.buffer);
  return true;
}

}  // namespace collc
