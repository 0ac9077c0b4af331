#include "runtime/transport/ucx/network_queue.h"

#include "runtime/engine/peer_errors.h"

namespace collc {
namespace {

/// Throws PeerLostError if it has failed.
bool is_done(ucs_status_t status, int peer_rank) {
  if (status != UCS_OK && status != UCS_INPROGRESS)
    throw Unreachable(ucx::library().ucs_status_string(status), peer_rank);
  return status == UCS_OK;
}

}  // namespace

ucx::Endpoint& endpoint_to(NetworkLink& link, int peer_rank) {
  try {
    link.peer().prepare_to_connect();
    return link.peer().endpoint();
  } catch (const PeerLostError& error) {
    throw Unreachable(error.what(), peer_rank);
  }
}

NetworkSendQueue::NetworkSendQueue(UcxTransport& transport, NetworkLink& link, int peer_rank,
                                   const QueueKey& key, const QueueGeometry& geometry,
                                   ucx::CallBuffers& call_buffers)
    : transport_(transport),
      link_(link),
      peer_rank_(peer_rank),
      standing_{key, geometry.network_allowance()},
      call_buffers_(call_buffers) {
  endpoint_to(link, peer_rank);
}

NetworkSendQueue::~NetworkSendQueue() {
  link_.credit().forget(standing_);
  link_.adopt(sends_);
}

std::byte* NetworkSendQueue::reserve(std::size_t bytes, const Message* /*made_from*/) {
  is_done(endpoint_to(link_, peer_rank_).status(), peer_rank_);
  finish_sends();
  if (!link_.credit().admits(standing_)) return nullptr;
  if (bytes <= NetworkLink::kBytesInABatch) return link_.reserve(bytes);
  if (transport_.kind() == Transport::rma) {
    if (!exposable_) exposable_ = transport_.take_exposable(bytes);
    return exposable_->data();
  }
  if (staging_.size() == 0) staging_ = transport_.buffers().take(bytes);
  return staging_.data();
}

Record NetworkSendQueue::next_record(std::size_t bytes, CallSignature signature) {
  const Record record{standing_.key, signature, standing_.sent, static_cast<std::uint32_t>(bytes)};
  link_.credit().charge(standing_, cost_of_copy(bytes));
  link_.note_data(standing_.allowance);
  return record;
}

void NetworkSendQueue::commit(std::size_t bytes, CallSignature signature) {
  Record record = next_record(bytes, signature);
  if (bytes <= NetworkLink::kBytesInABatch) {
    record.content_bytes = static_cast<std::uint16_t>(bytes);
    return link_.commit(record);
  }
  exposable_ ? link_.expose(sends_.emplace_back(), record, *std::exchange(exposable_, std::nullopt))
             : send_staged(record);
}

void NetworkSendQueue::send_staged(const Record& record) {
  NetworkSend& send = sends_.emplace_back(NetworkSend{.staging = std::exchange(staging_, {})});
  link_.send_long(send, record, {send.staging.data(), record.message_bytes});
  finish_sends();
}

// UCX copies a gather list through small buffers on both sides, where one copy of ours lets it use RDMA. Over
// TCP, no send may stay under way in the caller's memory, since a failed call could not take that back: UCX
// crashes on a half-sent fragment, whether its endpoint is closed or its memory freed.
bool NetworkSendQueue::prefers_zero_copy(const Strided& data) const {
  return data.bytes() > NetworkLink::kBytesInABatch && data.is_one_run() &&
         transport_.kind() != Transport::rma &&
         (!link_.peer().is_over_tcp() || (link_.is_eager() && sends_.empty()));
}

SendQueue::Ticket NetworkSendQueue::send_zero_copy(const Strided& data, CallSignature signature) {
  const Record record = next_record(data.bytes(), signature);
  if (link_.is_eager() && !link_.send_at_once(record, {data.first, data.bytes()})) {
    data.pack_into(staging_.data());
    send_staged(record);
  }
  transport_.buffers().give_back(staging_);
  if (link_.is_eager()) return kComplete;
  ucp_mem_h memory = call_buffers_.registration_of({data.first, data.bytes()});
  if (memory == nullptr) ucx::forget_doubtful_registrations({data.first, data.bytes()});
  link_.send_long(sends_.emplace_back(NetworkSend{.is_zero_copy = true}), record,
                  {.data = data.first, .count = data.bytes(), .memory = memory});
  return finished_ + sends_.size();
}

// The receiver takes in whatever it has given credit for, whichever step it is at, so urgency changes
// nothing.
bool NetworkSendQueue::is_complete(Ticket ticket, bool /*is_urgent*/) {
  finish_sends();
  return finished_ >= ticket;
}

bool NetworkSendQueue::finish_sends() {
  for (; !sends_.empty() && is_done(link_.status_of(sends_.front()), peer_rank_);
       sends_.pop_front(), ++finished_)
    transport_.buffers().give_back(sends_.front().staging);
  return sends_.empty();
}

void NetworkSendQueue::abandon_sends() {
  const auto reads_callers_memory = [](NetworkSend& send) {
    return send.is_zero_copy && send.request.status() == UCS_INPROGRESS;
  };
  if (std::ranges::none_of(sends_, reads_callers_memory)) return;
  link_.peer().reconnect();
  link_.credit().write_off();
}

void NetworkReceiveQueue::close() {
  link_.unpost(key_);
  mailbox_.clear(key_, [&](NetworkParcel parcel) { link_.release(std::move(parcel)); });
}

void NetworkReceiveQueue::offer_room() {
  if (!mailbox_.empty() && mailbox_.take_request(key_, released_ + room_))
    link_.grant(key_, released_ + room_);
}

const Message* NetworkReceiveQueue::peek() {
  if (mailbox_.empty()) return nullptr;
  NetworkParcel* next = mailbox_.first(key_);
  if (next == nullptr || next->number != released_) {
    offer_room();
    return nullptr;
  }
  if (next->landing && !is_done(next->landing->request.status(), peer_rank_)) return nullptr;
  message_ = {.data = next->data(), .bytes = next->bytes, .signature = next->signature};
  return &message_;
}

void NetworkReceiveQueue::release() {
  ++released_;
  link_.unpost(key_);
  link_.release(mailbox_.take_first(key_));
}

}  // namespace collc
