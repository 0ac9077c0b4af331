// Queues whose messages stay in device memory. The sender's kernel writes a slot, and the receiver's kernel
// reads it there. Only two short notices go through the host's queues: that a slot is full, and that it is
// free again.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "runtime/device/device.h"
#include "runtime/engine/executor.h"

namespace collc {

/// For one call. It is over only once peers have read all its slots, so the next can divide them anew.
class IpcQueues final : public Queues {
 public:
  struct Geometry {
    std::size_t slot_bytes;
    std::size_t depth;  ///< slots of one queue
  };

  /// `slots` has every rank's, as this process has mapped them.
  IpcQueues(Queues& host_queues, Stream& stream, Geometry geometry, std::vector<std::byte*> slots, int rank,
            CallSignature signature);

  SendQueue& send_queue(int peer, int index) override;
  ReceiveQueue& receive_queue(int peer, int index) override { return channel(peer, index); }

  /// Sends the notices whose kernels have finished, and reads those that have come.
  bool progress();
  /// The peers that we have yet to tell, or to hear from.
  std::vector<int> unsettled_peers() const;

 private:
  /// Both directions, since the notices of both share the host's two queues.
  class Channel final : public SendQueue, public ReceiveQueue {
   public:
    Channel(IpcQueues& queues, int peer, int index);

    std::byte* reserve(std::size_t bytes, const Message* made_from) override;
    void commit(std::size_t bytes, CallSignature signature) override;
    const Message* peek() override;
    void release() override;

    bool progress();
    bool is_settled() const { return unsent_.empty() && freed_ == filled_; }

    std::size_t first_slot = 0;

   private:
    /// With no bytes, the oldest slot of the other direction is free.
    struct Notice {
      std::size_t offset = 0;
      std::size_t bytes = 0;
      bool is_full = false;
    };

    std::size_t next_offset() const;
    bool read_notice();

    IpcQueues& queues_;
    int peer_;
    SendQueue& notices_out_;
    ReceiveQueue& notices_in_;
    std::deque<std::pair<Stream::Position, Notice>> unsent_;
    std::deque<Message> arrived_;
    std::size_t filled_ = 0;
    std::size_t freed_ = 0;
  };

  Channel& channel(int peer, int index);

  Queues& host_queues_;
  Stream& stream_;
  Geometry geometry_;
  std::vector<std::byte*> slots_;
  int rank_;
  CallSignature signature_;
  std::size_t slots_taken_ = 0;
  std::map<std::pair<int, int>, Channel> channels_;
};

}  // namespace collc
