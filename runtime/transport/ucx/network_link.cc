#include "runtime/transport/ucx/network_link.h"

#include <cstring>

#include "collc/error.h"
#include "compiler/support/hash.h"
#include "runtime/transport/ucx/ucx_transport.h"

namespace collc {

void NetworkLink::note_busy() {
  if (!std::exchange(is_busy_, true)) transport_.busy_.push_back(this);
}

std::byte* NetworkLink::reserve(std::size_t content_bytes) {
  if (batch_bytes_ + Record::size_for(content_bytes) > kBatchBytes) send_batch();
  if (batch_.size() == 0) batch_ = transport_.buffers_.take(kBatchBytes);
  return batch_.data() + batch_bytes_ + sizeof(Record);
}

void NetworkLink::commit(const Record& record) {
  std::memcpy(batch_.data() + batch_bytes_, &record, sizeof(record));
  batch_bytes_ += Record::size_for(record.content_bytes);
  note_busy();
}

void NetworkLink::note_data(std::int64_t allowance) {
  allowance_ = allowance;
  is_over_tcp_ = peer_.is_over_tcp();
  peer_.awaits_data = true;
}

Envelope NetworkLink::envelope(Envelope::Kind kind) {
  owes_credit_ = false;
  return {kind, transport_.endpoints_.self(), static_cast<std::uint64_t>(allowance_), reported_ = settled_};
}

void NetworkLink::send_batch() {
  NetworkSend& send =
      sends_.emplace_back(NetworkSend{envelope(Envelope::Kind::batch), std::exchange(batch_, {})});
  const std::size_t bytes = std::exchange(batch_bytes_, 0);
  undrained_bytes_ += bytes;
  note_busy();
  try {
    send.request = peer_.endpoint().send(send.envelope.as_header(), {send.staging.data(), bytes},
                                         UCP_AM_SEND_FLAG_EAGER);
  } catch (const RunError&) {
    // It is beyond reach, which its next queue finds out.
  }
}

void NetworkLink::send_long(NetworkSend& send, const Record& record, const ucx::Payload& payload) {
  ucx::Endpoint& to = peer_.endpoint();
  undrained_bytes_ += record.message_bytes;
  if (transport_.kind() == Transport::tag) {
    const ucp_tag_t tag = hash_with(transport_.endpoints_.self(), ++last_id_);
    std::memcpy(reserve(sizeof(tag)), &tag, sizeof(tag));
    commit({record.key, record.signature, record.number, record.message_bytes, sizeof(tag),
            Record::Kind::tagged});
    if (!to.has_sent()) send_batch();  // this wires the endpoint up, before tagged data can fill its socket
    const ucp_request_param_t parameters = payload.parameters();
    send.request = ucx::Request(
        ucx::library().ucp_tag_send_nbx(to.get(), payload.data, payload.count, tag, &parameters));
    return;
  }
  send.envelope = envelope(Envelope::Kind::long_message);
  send.envelope.record = record;
  send.request = to.send(send.envelope.as_header(), payload, is_eager() ? UCP_AM_SEND_FLAG_EAGER : 0);
}

bool NetworkLink::is_eager() {
  if (!is_eager_)
    is_eager_ = transport_.kind() == Transport::am && peer_.is_over_tcp() && !ucx::has_rendezvous_threshold();
  return *is_eager_;
}

bool NetworkLink::send_at_once(const Record& record, std::span<const std::byte> data) {
  Envelope header = envelope(Envelope::Kind::long_message);
  header.record = record;
  if (!peer_.endpoint().send_at_once(header.as_header(), data)) return false;
  undrained_bytes_ += data.size();
  note_busy();
  return true;
}

void NetworkLink::expose(NetworkSend& send, Record record, ucx::MappedMemory memory) {
  send.exposed_id = ++last_id_;
  const std::string content =
      std::string(reinterpret_cast<const char*>(&send.exposed_id), sizeof(send.exposed_id)) + memory.offer();
  exposed_.emplace(send.exposed_id, std::move(memory));
  std::memcpy(reserve(content.size()), content.data(), content.size());
  record.content_bytes = static_cast<std::uint16_t>(content.size());
  record.kind = Record::Kind::exposed;
  commit(record);
}

ucs_status_t NetworkLink::status_of(NetworkSend& send) const {
  if (send.exposed_id != 0) return exposed_.contains(send.exposed_id) ? UCS_INPROGRESS : UCS_OK;
  return send.request.status();
}

void NetworkLink::adopt(std::list<NetworkSend>& sends) {
  std::erase_if(sends, [](const NetworkSend& send) { return send.exposed_id != 0; });
  if (!sends.empty()) note_busy();
  sends_.splice(sends_.end(), sends);
}

void NetworkLink::ask_for_grants() {
  credit_.ask_for_grants([&](const QueueKey& key, std::uint32_t message) {
    commit_empty({key, 0, message, 0, 0, Record::Kind::ask});
  });
}

void NetworkLink::finish_landings() {
  std::erase_if(landings_, [&](const std::shared_ptr<Landing>& landing) {
    if (landing->request.status() == UCS_INPROGRESS) return false;
    landing->source.reset();
    if (const std::uint64_t id = landing->exposed_id; id != 0) {
      std::memcpy(reserve(sizeof(id)), &id, sizeof(id));
      commit({.content_bytes = sizeof(id), .kind = Record::Kind::fetched});
    }
    return true;
  });
}

bool NetworkLink::flush() {
  const auto finish_sends = [&] {
    sends_.remove_if([&](NetworkSend& send) {
      // A failure is the endpoint's, which reports it.
      if (send.request.status() == UCS_INPROGRESS) return false;
      transport_.buffers_.give_back(send.staging);
      return true;
    });
  };
  finish_landings();
  finish_sends();
  if ((batch_bytes_ > 0 || owes_credit_) && sends_.empty()) {
    send_batch();
    finish_sends();
  }
  return has_unsent() || !landings_.empty();
}

bool NetworkLink::drain(bool is_thorough) {
  constexpr std::size_t kBytesWorthAProbe = 1 << 20;
  flush();
  // A finished send may still be in UCX's own buffer, if the socket was full. A flush would need the peer.
  // But UCX takes one more message only once that buffer is empty, and an empty batch can wait.
  if (sends_.empty() && may_have_filled(is_thorough ? kLeastSocketBytes : kBytesWorthAProbe)) {
    send_batch();
    undrained_bytes_ = 0;
    flush();
  }
  return !has_unsent();
}

std::shared_ptr<Landing> NetworkLink::add_landing(const Record& record) {
  note_busy();
  return landings_.emplace_back(
      std::make_shared<Landing>(Landing{transport_.buffers_.take(record.message_bytes)}));
}

void NetworkLink::deliver(const Record& record, NetworkParcel parcel) {
  Mailbox<NetworkParcel>* mailbox = transport_.mailroom_.find(record.key.receiver);
  mailbox != nullptr ? mailbox->add(record.key, std::move(parcel)) : release(std::move(parcel));
}

void NetworkLink::receive_record(const Record& record, const std::byte* content) {
  using enum Record::Kind;
  NetworkParcel parcel{this, record.number, record.signature, record.message_bytes};
  const ucp_request_param_t parameters{};
  std::uint64_t id = 0;
  if (record.kind != message)
    std::memcpy(&id, content, std::min<std::size_t>(sizeof(id), record.content_bytes));
  switch (record.kind) {
    case message:
      parcel.short_copy = std::make_unique_for_overwrite<std::byte[]>(parcel.bytes);
      std::memcpy(parcel.short_copy.get(), content, parcel.bytes);
      return deliver(record, std::move(parcel));
    case tagged:
      parcel.landing = add_landing(record);
      parcel.landing->request = ucx::Request(
          ucx::library().ucp_tag_recv_nbx(transport_.endpoints_.worker().get(), parcel.landing->buffer.data(),
                                          parcel.bytes, id, ~ucp_tag_t{0}, &parameters));
      return deliver(record, std::move(parcel));
    case exposed: {
      Landing& landing = *(parcel.landing = add_landing(record));
      const std::string_view offer(reinterpret_cast<const char*>(content) + sizeof(id),
                                   record.content_bytes - sizeof(id));
      landing.exposed_id = id;
      try {
        const ucx::RemoteMemory& source = landing.source.emplace(peer_.endpoint(), offer);
        landing.request = ucx::Request(
            ucx::library().ucp_get_nbx(peer_.endpoint().get(), landing.buffer.data(), parcel.bytes,
                                       source.address(), source.key(), &parameters));
      } catch (const RunError&) {
        landing.request =
            ucx::Request(UCS_STATUS_PTR(UCS_ERR_UNREACHABLE));  // it concerns only its own queue
      }
      return deliver(record, std::move(parcel));
    }
    case fetched:
      if (auto memory = exposed_.extract(id))
        transport_.idle_exposable_.push_back(std::move(memory.mapped()));
      return;
    case ask:
      if (Mailbox<NetworkParcel>* mailbox = transport_.mailroom_.find(record.key.receiver))
        mailbox->note_asked(record.key, record.number);
      owes_credit_ |= settled_ > reported_;
      return note_busy();
    case Record::Kind::grant:
      return credit_.note_grant(record.key, record.number);
  }
}

bool NetworkLink::place(const Record& record, const ucx::Arrival& arrival) {
  const auto posted = std::ranges::find_if(posted_, [&](const PostedReceive& receive) {
    return receive.key == record.key && receive.number == record.number &&
           receive.signature == record.signature && receive.destination.size() == arrival.bytes;
  });
  // A rendezvous could go on writing after a failed call has given its buffer back.
  if (posted == posted_.end() || arrival.rendezvous) return false;
  std::byte* destination = posted->destination.data();
  posted_.erase(posted);
  std::memcpy(destination, arrival.data, arrival.bytes);
  deliver(record,
          {this, record.number, record.signature, record.message_bytes, nullptr, nullptr, destination});
  return true;
}

void NetworkLink::receive(const Envelope& envelope, const ucx::Arrival& arrival) {
  credit_.note_settled(envelope.settled);
  senders_allowance_ = envelope.number;
  if (envelope.kind == Envelope::Kind::long_message) {
    const Record& record = envelope.record;
    if (place(record, arrival)) return;
    const std::shared_ptr<Landing> landing = add_landing(record);
    landing->request = transport_.endpoints_.worker().take(arrival, landing->buffer.data());
    if (!arrival.rendezvous) landings_.pop_back();
    return deliver(record, {this, record.number, record.signature, record.message_bytes, nullptr, landing});
  }
  const auto* batch = static_cast<const std::byte*>(arrival.data);
  Record record;
  for (std::size_t at = 0; at < arrival.bytes; at += Record::size_for(record.content_bytes)) {
    std::memcpy(&record, batch + at, sizeof(record));
    receive_record(record, batch + at + sizeof(record));
  }
}

void NetworkLink::release(NetworkParcel parcel) {
  if (parcel.landing && parcel.landing->request.status() != UCS_INPROGRESS)
    transport_.buffers_.give_back(parcel.landing->buffer);
  settled_ += cost_of_copy(parcel.bytes);
  // Credit rides on whatever goes the other way. By itself it goes once half is used.
  if (settled_ - reported_ < senders_allowance_ / 2) return;
  owes_credit_ = true;
  note_busy();
}

}  // namespace collc
