// The sender puts each message into a ring that the receiver registered once. A finished put says nothing
// about the target's memory, and puts land in any order, so the sender flushes before it announces the
// message.
#include <map>

#include "runtime/transport/ucx/network_queue.h"

namespace collc {
namespace {

class RmaQueue final : public NetworkQueue {
 public:
  using NetworkQueue::NetworkQueue;

  void open_for_receiving() override {
    if (ring_) return;
    ring_.emplace(setup_.endpoints.context(), window() * setup_.slot_bytes);
    peer().post(envelope(Envelope::Kind::offer), ring_->offer());
  }

  /// A put into memory that is gone would break the endpoint for all teams, so the ring waits for the peer's
  /// word.
  bool close() override {
    if (!NetworkQueue::close()) return false;
    targets_.clear();
    if (peer_rank() >= 0 && !std::exchange(has_closed_, true)) peer().post(envelope(Envelope::Kind::closed));
    return !ring_ || peer_has_closed_ || peer().loss();
  }

 private:
  std::size_t offset_of(std::uint64_t number) const { return number % window() * setup_.slot_bytes; }

  bool can_send() override { return !offer_.empty(); }

  /// A key serves only the endpoint that unpacked it, and a put may still use an earlier one.
  const ucx::RemoteMemory& target_through(const ucx::Endpoint& to) {
    return targets_.try_emplace(peer().endpoints_made(), to, offer_).first->second;
  }

  void start(Send& send, const ucx::Payload& payload) override {
    const ucp_request_param_t parameters = payload.parameters();
    ucx::Endpoint& to = endpoint();
    const ucx::RemoteMemory& target = target_through(to);
    // The flush covers the put, and fails with it, so the put's own request can go.
    ucx::Request put(ucp_put_nbx(to.get(), payload.data, payload.count,
                                 target.address() + offset_of(send.envelope.number), target.key(),
                                 &parameters));
    check(put.status());
    send.request = to.flush();
  }

  bool is_finished(Send& send) override {
    if (send.envelope.kind == Envelope::Kind::data && is_done(send.request)) {
      send.envelope.kind = Envelope::Kind::written;
      send.request = endpoint().send(send.envelope.as_header());
    }
    return send.envelope.kind == Envelope::Kind::written && is_done(send.request);
  }

  void take_in(const Envelope& envelope, const ucx::Arrival& arrival) override {
    if (envelope.kind == Envelope::Kind::offer)
      offer_.assign(static_cast<const char*>(arrival.data), arrival.bytes);
    if (envelope.kind == Envelope::Kind::closed) peer_has_closed_ = true;
    if (envelope.kind != Envelope::Kind::written) return;
    Receive& slot = receive_slot(envelope.number);
    slot.present = true;
    slot.message = {.data = ring_.value().data() + offset_of(envelope.number),
                    .bytes = envelope.bytes,
                    .signature = envelope.signature};
  }

  void recycle(Receive& /*receive*/) override {}

  std::optional<ucx::MappedMemory> ring_;
  std::string offer_;
  std::map<std::uint64_t, ucx::RemoteMemory> targets_;  ///< by the number of the endpoint
  bool has_closed_ = false;
  bool peer_has_closed_ = false;
};

}  // namespace

std::unique_ptr<NetworkQueue> make_rma_queue(const NetworkQueue::Setup& setup) {
  return std::make_unique<RmaQueue>(setup);
}

}  // namespace collc
