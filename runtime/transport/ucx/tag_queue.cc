// Each message is a tagged send, which meets a receive that was posted in advance. UCX matches tags in order.
#include <limits>

#include "runtime/transport/ucx/network_queue.h"

namespace collc {
namespace {

class TagLink final : public NetworkQueue {
 public:
  using NetworkQueue::NetworkQueue;

  void open_inlet() override {
    if (is_open_) return;
    is_open_ = true;
    for (std::uint64_t number = 0; number < window(); ++number) {
      receive_slot(number).buffer = commons_.take_buffer();
      recycle(receive_slot(number));
    }
  }

  void cancel() override {
    for (std::uint64_t number = 0; number < window(); ++number) {
      if (void* request = receive_slot(number).request.get())
        ucp_request_cancel(commons_.peers.worker().get(), request);
    }
  }

 private:
  static constexpr ucp_tag_t kSignatureBits = std::numeric_limits<CallSignature>::max();

  /// 16 bits of sender, 6 of fabric and 10 of link, above the 32 of the stamp.
  ucp_tag_t tag_from(int sender) const {
    return (static_cast<ucp_tag_t>(sender) << 16 | static_cast<ucp_tag_t>(commons_.fabric) << 10 | index_)
           << 32;
  }

  void start(Send& send, const ucx::Payload& payload) override {
    const ucp_request_param_t parameters = payload.parameters();
    send.request = ucx::Request(ucp_tag_send_nbx(endpoint_.get(), payload.data, payload.count,
                                                 tag_from(commons_.peers.rank()) | send.envelope.signature,
                                                 &parameters));
  }

  void take_in(const Envelope& /*envelope*/, const ucx::Arrival& /*arrival*/) override {}

  bool has_arrived(Receive& receive) override {
    if (receive.present) return true;
    if (receive.request.get() == nullptr) check_peer(receive.request.status(), peer_);
    ucp_tag_recv_info_t info{};
    const ucs_status_t status = ucp_tag_recv_request_test(receive.request.get(), &info);
    check_peer(status, peer_);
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
        ucx::Request(ucp_tag_recv_nbx(commons_.peers.worker().get(), receive.buffer.data(),
                                      commons_.slot_bytes, tag_from(peer_), ~kSignatureBits, &parameters));
  }

  bool is_open_ = false;
};

}  // namespace

std::unique_ptr<NetworkQueue> make_tag_link(NetworkCommons& commons, int peer, int index) {
  return std::make_unique<TagLink>(commons, peer, index);
}

}  // namespace collc
