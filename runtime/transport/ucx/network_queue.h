// What the three kinds of link through UCX's protocols share: sequence numbers, credits and staging buffers.
#pragma once

#include <vector>

#include "runtime/engine/page_buffer.h"
#include "runtime/engine/queue.h"
#include "runtime/transport/ucx/endpoint_table.h"

namespace collc {

class NetworkQueue;

/// What the network links of one fabric have in common.
struct NetworkCommons {
  EndpointTable& peers;
  std::uint8_t fabric;
  std::size_t slot_bytes;
  /// A link always has room for this many messages. Credits go back in batches of the same size, so twice as
  /// many may be under way.
  std::uint64_t depth;
  bool prefers_eager;
  /// The buffers are few, and used again and again, so UCX's registration cache always knows them.
  std::vector<PageBuffer> free_buffers{};
  std::vector<NetworkQueue*> sending{};

  PageBuffer take_buffer();
  void give_back(PageBuffer& buffer);
};

/// Both directions between two ranks, so that credits can ride on data that goes the other way.
class NetworkQueue : public SendQueue, public ReceiveQueue {
 public:
  NetworkQueue(NetworkCommons& commons, int peer, int index);

  std::byte* reserve(std::size_t bytes, const Message* made_from) override;
  void commit(std::size_t bytes, CallSignature signature) override;
  bool prefers_zero_copy(const Strided& data) const override;
  Ticket send_zero_copy(const Strided& data, CallSignature signature) override;
  bool is_complete(Ticket ticket, bool is_urgent) override;

  const Message* peek() override;
  void release() override;

  int peer() const { return peer_; }
  /// Before the first `peek`. It may be called again.
  virtual void open_inlet() {}
  void receive(const Envelope& envelope, const ucx::Arrival& arrival);
  /// Whether UCX is done with everything sent so far.
  bool finish_sends();
  /// Whether so much is under way that the end of it may still be in a buffer of UCX's.
  bool is_backed_up() const;
  /// For the end of a call: whether all that was sent will arrive even if nobody drives UCX.
  bool drain();
  /// Withdraws receives that were posted in advance.
  virtual void cancel() {}

 protected:
  struct Send {
    Envelope envelope;
    PageBuffer staging;
    std::vector<ucp_dt_iov_t> gather_list;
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
  virtual std::byte* staging_for(Send& send);
  virtual void start(Send& send, const ucx::Payload& payload) = 0;
  virtual bool is_finished(Send& send) { return is_done(send.request); }
  /// Anything but a credit.
  virtual void take_in(const Envelope& envelope, const ucx::Arrival& arrival) = 0;
  virtual bool has_arrived(Receive& receive) { return receive.present && is_done(receive.request); }
  virtual void recycle(Receive& receive) = 0;

  bool is_done(ucx::Request& request) const;
  Envelope envelope(Envelope::Kind kind);
  /// For a link that sends the envelope along with its data.
  void note_credit_sent() { reported_ = released_; }
  bool has_unfinished_sends() const { return finished_ < sent_; }
  std::uint64_t window() const { return 2 * commons_.depth; }
  Receive& receive_slot(std::uint64_t number) { return receives_[number % window()]; }

  NetworkCommons& commons_;
  int peer_;
  int index_;
  ucx::Endpoint& endpoint_;

 private:
  Send& send_slot(std::uint64_t number) { return sends_[number % window()]; }
  Ticket send(const ucx::Payload& payload, std::size_t bytes, CallSignature signature);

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

std::unique_ptr<NetworkQueue> make_active_message_link(NetworkCommons& commons, int peer, int index);
std::unique_ptr<NetworkQueue> make_tag_link(NetworkCommons& commons, int peer, int index);
std::unique_ptr<NetworkQueue> make_rma_link(NetworkCommons& commons, int peer, int index);

}  // namespace collc
