// Each message is an active message, eager or by rendezvous. Buffers are taken only as messages arrive.
#include "runtime/transport/ucx/network_queue.h"

namespace collc {
namespace {

class ActiveMessageLink final : public NetworkQueue {
 public:
  using NetworkQueue::NetworkQueue;

 private:
  void start(Send& send, const ucx::Payload& payload) override {
    send.request = endpoint_.send(send.envelope.as_header(), payload,
                                  commons_.prefers_eager ? UCP_AM_SEND_FLAG_EAGER : 0);
    note_credit_sent();
  }

  void take_in(const Envelope& envelope, const ucx::Arrival& arrival) override {
    Receive& slot = receive_slot(envelope.number);
    slot.present = true;
    slot.buffer = commons_.take_buffer();
    slot.message = {.data = slot.buffer.data(), .bytes = arrival.bytes, .signature = envelope.signature};
    slot.request = commons_.peers.worker().take(arrival, slot.buffer.data());
  }

  void recycle(Receive& receive) override { commons_.give_back(receive.buffer); }
};

}  // namespace

std::unique_ptr<NetworkQueue> make_active_message_link(NetworkCommons& commons, int peer, int index) {
  return std::make_unique<ActiveMessageLink>(commons, peer, index);
}

}  // namespace collc
