#include "runtime/transport/ucx/endpoint_table.h"

#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "collc/error.h"

namespace collc {

void check_peer(ucs_status_t status, int peer) {
  if (status != UCS_OK && status != UCS_INPROGRESS)
    throw PeerLostError(fmt::format("lost rank {}: {}", peer, ucs_status_string(status)));
}

EndpointTable::EndpointTable(Bootstrap& bootstrap, std::shared_ptr<const ucx::Context> context,
                             Handler handler)
    : rank_(bootstrap.rank()), context_(std::move(context)) {
  const auto deliver = [this, handler = std::move(handler)](const ucx::Arrival& arrival) {
    Envelope envelope;
    if (!connected_ || arrival.header.size() != sizeof(envelope)) return;
    std::memcpy(&envelope, arrival.header.data(), sizeof(envelope));
    add_contact(envelope.source);
    handler(envelope, arrival);
  };
  std::vector<std::string> addresses = bootstrap.gather_results([&] {
    if (!context_) context_ = std::make_shared<const ucx::Context>();
    worker_.emplace(context_).on_arrival(deliver);
    return worker_->address();
  });
  for (std::string& address : addresses) peers_.push_back({std::move(address)});
}

void EndpointTable::add_contact(int peer) {
  if (!std::exchange(peers_.at(peer).is_contact, true)) contacts_.push_back(peer);
}

ucx::Endpoint& EndpointTable::endpoint(int peer) {
  std::unique_ptr<ucx::Endpoint>& endpoint = peers_[peer].endpoint;
  if (!endpoint) {
    ucp_ep_params_t parameters{};
    parameters.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
    parameters.address = reinterpret_cast<const ucp_address_t*>(peers_[peer].address.data());
    try {
      endpoint = std::make_unique<ucx::Endpoint>(*worker_, parameters);
    } catch (const RunError& error) {
      throw PeerLostError(fmt::format("rank {} cannot reach rank {}: {}", rank_, peer, error.what()));
    }
    add_contact(peer);
  }
  return *endpoint;
}

void EndpointTable::post(int peer, Envelope envelope, std::string text) {
  if (!connected_ || status(peer) != UCS_OK) return;
  all_posted();
  envelope.source = rank_;
  ucx::Endpoint& to = endpoint(peer);
  ControlMessage& letter = outbox_.emplace_back(ControlMessage{envelope, std::move(text)});
  letter.request =
      to.send(letter.envelope.as_header(), {letter.text.data(), letter.text.size()}, UCP_AM_SEND_FLAG_EAGER);
}

bool EndpointTable::all_posted() {
  // A letter can fail only with its endpoint, and the watch reports that.
  outbox_.remove_if([](ControlMessage& letter) { return letter.request.status() != UCS_INPROGRESS; });
  return outbox_.empty();
}

bool EndpointTable::all_flushed() {
  bool flushed = true;
  for (const int number : contacts_) {
    Peer& peer = peers_[number];
    if (!peer.endpoint || peer.endpoint->status() != UCS_OK) continue;
    if (!peer.flush) peer.flush = peer.endpoint->flush();
    flushed &= peer.flush->status() != UCS_INPROGRESS;
  }
  return flushed;
}

void EndpointTable::disconnect() {
  connected_ = false;
  for (Peer& peer : peers_) peer.endpoint.reset();
  outbox_.clear();
}

}  // namespace collc
