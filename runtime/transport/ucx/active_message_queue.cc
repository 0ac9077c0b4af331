// Each message is an active message, eager or by rendezvous. Buffers are taken only as messages arrive.
#include "runtime/transport/ucx/network_queue.h"

namespace collc {
namespace {

class ActiveMessageQueue final : public NetworkQueue {
 public:
  using NetworkQueue::NetworkQueue;

 private:
  void start(Send& send, const ucx::Payload& payload) override {
    ucx::Endpoint& to = endpoint();
    // Over TCP a rendezvous only adds a round trip.
    if (!prefers_eager_) prefers_eager_ = peer().is_over_tcp() && !ucx::has_rendezvous_threshold();
    send.request = to.send(send.envelope.as_header(), payload, *prefers_eager_ ? UCP_AM_SEND_FLAG_EAGER : 0);
    note_credit_sent();
  }

  void take_in(const Envelope& envelope, const ucx::Arrival& arrival) override {
    Receive& slot = receive_slot(envelope.number);
    slot.buffer = setup_.buffers.take(arrival.bytes);
    slot.present = true;
    slot.message = {.data = slot.buffer.data(), .bytes = arrival.bytes, .signature = envelope.signature};
    slot.request = setup_.endpoints.worker().take(arrival, slot.buffer.data());
  }

  void recycle(Receive& receive) override { setup_.buffers.give_back(receive.buffer); }

  std::optional<bool> prefers_eager_;
};

}  // namespace

std::unique_ptr<NetworkQueue> make_active_message_queue(const NetworkQueue::Setup& setup) {
  return std::make_unique<ActiveMessageQueue>(setup);
}

}  // namespace collc
