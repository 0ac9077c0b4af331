// What the three kinds of queue through UCX's protocols share: sequence numbers, credit-based flow control
// and staging buffers. Each queue has credits of its own, so a team that is not being read holds up no other.
#pragma once

#include "runtime/transport/ucx/buffer_pool.h"
#include "runtime/transport/ucx/endpoint_table.h"
#include "runtime/transport/ucx/registrations.h"

namespace collc {

/// Both directions between two ranks, so that credits can ride on data that goes the other way.
class NetworkQueue : public SendQueue, public ReceiveQueue {
 public:
  /// What either a call of ours or the peer's first message tells.
  struct Setup {
    EndpointTable& endpoints;
    BufferPool& buffers;
    std::vector<NetworkQueue*>& sending;  ///< the member's queues whose sends are not finished
    ucx::CallBuffers& call_buffers;       ///< of the member's running call
    UcxPeer& peer;
    Transport transport;
    std::uint64_t depth;  ///< as `QueueGeometry::network_depth`
    std::size_t slot_bytes;
  };

  static std::unique_ptr<NetworkQueue> make(const Setup& setup);
  explicit NetworkQueue(const Setup& setup);

  /// Before any use by the engine. Throws RunError.
  void connect(int peer_rank, QueueAddress other_end);
  /// Before the first `peek`. It may be called again.
  virtual void open_for_receiving() {}

  std::byte* reserve(std::size_t bytes, const Message* made_from) override;
  void commit(std::size_t bytes, CallSignature signature) override;
  bool prefers_zero_copy(const Strided& data) const override;
  Ticket send_zero_copy(const Strided& data, CallSignature signature) override;
  bool is_complete(Ticket ticket, bool is_urgent) override;

  const Message* peek() override;
  void release() override;

  int peer_rank() const { return peer_rank_; }
  UcxPeer& peer() const { return setup_.peer; }
  void receive(const Envelope& envelope, const ucx::Arrival& arrival);
  /// Whether UCX is done with everything sent so far.
  bool finish_sends();
  /// For the end of a call: whether all that was sent will arrive even if nobody drives UCX.
  bool drain();

  /// Whether a zero-copy send is unfinished.
  bool reads_callers_memory();
  /// For a queue that is of no more use. True once it may be destroyed; call it until then.
  virtual bool close();

 protected:
  struct Send {
    Envelope envelope;
    PageBuffer staging;
    bool is_zero_copy = false;
    ucx::Request request;
    std::uint64_t bytes_before = 0;  ///< of all earlier messages
  };
  struct Receive {
    bool present = false;
    Message message;
    PageBuffer buffer;
    ucx::Request request;
  };

  virtual bool can_send() { return true; }
  virtual void start(Send& send, const ucx::Payload& payload) = 0;
  virtual bool is_finished(Send& send) { return is_done(send.request); }
  /// Anything but a credit.
  virtual void take_in(const Envelope& envelope, const ucx::Arrival& arrival) = 0;
  virtual bool has_arrived(Receive& receive) { return receive.present && is_done(receive.request); }
  virtual void recycle(Receive& receive) = 0;

  /// These three throw PeerLostError.
  ucx::Endpoint& endpoint() const;
  void check(ucs_status_t status) const;
  bool is_done(ucx::Request& request) const;

  Envelope envelope(Envelope::Kind kind) const;
  /// For a queue that sends the envelope along with its data.
  void note_credit_sent() { reported_ = released_; }
  std::uint64_t window() const { return 2 * setup_.depth; }
  Receive& receive_slot(std::uint64_t number) { return receives_[number % window()]; }

  Setup setup_;

 private:
  Send& send_slot(std::uint64_t number) { return sends_[number % window()]; }
  Ticket send(const ucx::Payload& payload, std::size_t bytes, CallSignature signature);
  /// Whether so much is under way that the end of it may still be in a buffer of UCX's.
  bool is_backed_up() const;

  int peer_rank_ = -1;
  QueueAddress other_end_;

  std::vector<Send> sends_;
  std::uint64_t sent_ = 0;
  std::uint64_t finished_ = 0;
  std::uint64_t credit_ = 0;  ///< messages that the peer has released
  std::uint64_t bytes_sent_ = 0;
  std::uint64_t drained_ = 0;  ///< messages that have a trailer behind them
  Envelope trailer_;
  ucx::Request trailer_request_;

  std::vector<Receive> receives_;
  std::uint64_t released_ = 0;
  std::uint64_t reported_ = 0;
};

std::unique_ptr<NetworkQueue> make_active_message_queue(const NetworkQueue::Setup& setup);
std::unique_ptr<NetworkQueue> make_tag_queue(const NetworkQueue::Setup& setup);
std::unique_ptr<NetworkQueue> make_rma_queue(const NetworkQueue::Setup& setup);

}  // namespace collc
