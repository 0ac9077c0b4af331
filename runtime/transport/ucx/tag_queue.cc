// Each message is a tagged send, which meets a receive that was posted in advance. UCX matches tags in order.
// The receiver chooses the upper half of the tag, and the call's signature is the lower.
#include <atomic>
#include <limits>

#include "runtime/transport/ucx/network_queue.h"

namespace collc {
namespace {

class TagQueue final : public NetworkQueue {
 public:
  using NetworkQueue::NetworkQueue;

  void open_for_receiving() override {
    if (own_tag_) return;
    static std::atomic<ucp_tag_t> tags_given = 0;
    own_tag_ = tags_given++ << 32;
    for (std::uint64_t number = 0; number < window(); ++number) {
      receive_slot(number).buffer = setup_.buffers.take(setup_.slot_bytes);
      recycle(receive_slot(number));
    }
    Envelope offer = envelope(Envelope::Kind::offer);
    offer.number = *own_tag_;
    peer().post(offer);
  }

  bool close() override {
    const bool has_posted = std::exchange(own_tag_, std::nullopt).has_value();
    for (std::uint64_t number = 0; has_posted && number < window(); ++number) {
      if (void* request = receive_slot(number).request.get())
        ucp_request_cancel(setup_.endpoints.worker().get(), request);
    }
    return NetworkQueue::close();
  }

 private:
  static constexpr ucp_tag_t kSignatureBits = std::numeric_limits<CallSignature>::max();

  bool can_send() override { return peers_tag_.has_value(); }

  void start(Send& send, const ucx::Payload& payload) override {
    const ucp_request_param_t parameters = payload.parameters();
    send.request = ucx::Request(ucp_tag_send_nbx(endpoint().get(), payload.data, payload.count,
                                                 peers_tag_.value() | send.envelope.signature, &parameters));
  }

  void take_in(const Envelope& offer, const ucx::Arrival& /*arrival*/) override { peers_tag_ = offer.number; }

  bool has_arrived(Receive& receive) override {
    if (receive.present) return true;
    if (receive.request.get() == nullptr) check(receive.request.status());
    ucp_tag_recv_info_t info{};
    const ucs_status_t status = ucp_tag_recv_request_test(receive.request.get(), &info);
    check(status);
    if (status == UCS_INPROGRESS) return false;
    receive.request = {};
    receive.message = {.data = receive.buffer.data(),
                       .bytes = info.length,
                       .signature = static_cast<CallSignature>(info.sender_tag)};
    return receive.present = true;
  }

  void recycle(Receive& receive) override {
    ucp_request_param_t parameters{};
    // So that there is always a request, with the length and tag.
    parameters.op_attr_mask = UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    receive.request =
        ucx::Request(ucp_tag_recv_nbx(setup_.endpoints.worker().get(), receive.buffer.data(),
                                      setup_.slot_bytes, own_tag_.value(), ~kSignatureBits, &parameters));
  }

  std::optional<ucp_tag_t> own_tag_;
  std::optional<ucp_tag_t> peers_tag_;
};

}  // namespace

std::unique_ptr<NetworkQueue> make_tag_queue(const NetworkQueue::Setup& setup) {
  return std::make_unique<TagQueue>(setup);
}

}  // namespace collc
