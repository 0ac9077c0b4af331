// The sender puts each message into a ring that the receiver registered once. A finished put says nothing
// about the target's memory, and puts land in any order,
// so the sender flushes before it announces the message.
#include <optional>

#include "runtime/transport/ucx/network_queue.h"

namespace collc {
namespace {

class RmaLink final : public NetworkQueue {
 public:
  using NetworkQueue::NetworkQueue;

  /// A put takes one run of bytes.
  bool prefers_zero_copy(const Strided& data) const override {
    return (data.count == 1 || data.stride == data.width) && NetworkQueue::prefers_zero_copy(data);
  }

  void open_inlet() override {
    if (ring_) return;
    ring_.emplace(commons_.peers.context(), window() * commons_.slot_bytes);
    commons_.peers.post(peer_, envelope(Envelope::Kind::offer), ring_->offer());
  }

  /// A key should go before its endpoint, but must outlive the puts that use it.
  void cancel() override {
    if (!has_unfinished_sends()) target_.reset();
  }

 private:
  std::size_t offset_of(std::uint64_t number) const { return number % window() * commons_.slot_bytes; }

  bool can_send() override { return target_.has_value(); }

  void start(Send& send, const ucx::Payload& payload) override {
    const ucp_request_param_t parameters{};
    // The flush covers the put, and fails with it, so the put's own request can go.
    ucx::Request put(ucp_put_nbx(endpoint_.get(), payload.data, payload.count,
                                 target_.value().address() + offset_of(send.envelope.number), target_->key(),
                                 &parameters));
    check_peer(put.status(), peer_);
    send.request = endpoint_.flush();
  }

  bool is_finished(Send& send) override {
    if (send.envelope.kind == Envelope::Kind::data && is_done(send.request)) {
      send.envelope.kind = Envelope::Kind::written;
      send.request = endpoint_.send(send.envelope.as_header());
    }
    return send.envelope.kind == Envelope::Kind::written && is_done(send.request);
  }

  void take_in(const Envelope& envelope, const ucx::Arrival& arrival) override {
    if (envelope.kind == Envelope::Kind::offer) {
      target_.emplace(endpoint_, std::string_view(static_cast<const char*>(arrival.data), arrival.bytes));
      return;
    }
    Receive& slot = receive_slot(envelope.number);
    slot.present = true;
    slot.message = {.data = ring_.value().data() + offset_of(envelope.number),
                    .bytes = envelope.bytes,
                    .signature = envelope.signature};
  }

  void recycle(Receive& /*receive*/) override {}

  std::optional<ucx::MappedMemory> ring_;
  std::optional<ucx::RemoteMemory> target_;
};

}  // namespace

std::unique_ptr<NetworkQueue> make_rma_link(NetworkCommons& commons, int peer, int index) {
  return std::make_unique<RmaLink>(commons, peer, index);
}

}  // namespace collc
