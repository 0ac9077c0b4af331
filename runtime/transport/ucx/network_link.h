// All data between two processes that goes through UCX. Short messages are written into a batch, which leaves
// as one active message at the end of each round of progress. While the one before is still under way, it
// grows.
#pragma once

#include "runtime/transport/credit.h"
#include "runtime/transport/mailbox.h"
#include "runtime/transport/ucx/buffer_pool.h"
#include "runtime/transport/ucx/endpoint_table.h"

namespace collc {

class NetworkLink;
class UcxTransport;

/// A long message on its way into our memory. It outlives a queue that no longer wants it.
struct Landing {
  PageBuffer buffer;
  ucx::Request request{};
  std::optional<ucx::RemoteMemory> source{};
  std::uint64_t exposed_id = 0;
};

struct NetworkParcel {
  const std::byte* data() const {
    return landing ? landing->buffer.data() : short_copy ? short_copy.get() : placed;
  }

  NetworkLink* from;
  std::uint32_t number;
  CallSignature signature;
  std::size_t bytes;
  std::unique_ptr<std::byte[]> short_copy{};
  std::shared_ptr<Landing> landing{};
  const std::byte* placed = nullptr;  ///< in the destination that its queue had posted
};

/// Where a queue wants its next message.
struct PostedReceive {
  QueueKey key;
  std::uint32_t number;
  CallSignature signature;
  std::span<std::byte> destination;
};

/// What UCX needs until it has finished with a message.
struct NetworkSend {
  Envelope envelope{};
  PageBuffer staging{};
  ucx::Request request{};
  bool is_zero_copy = false;
  std::uint64_t exposed_id = 0;
};

class NetworkLink {
 public:
  /// Longer messages go by themselves.
  static constexpr std::size_t kBytesInABatch = 4096;

  NetworkLink(UcxTransport& transport, UcxPeer& peer) : transport_(transport), peer_(peer) {}

  UcxPeer& peer() const { return peer_; }
  Credit& credit() { return credit_; }

  /// Where to write the content of the next record.
  std::byte* reserve(std::size_t content_bytes);
  void commit(const Record& record);
  /// Of the queue that has sent last, so that the receiver knows when to give credit back.
  void note_data(std::int64_t allowance);
  /// `send_long` and `expose` start `send`, which must stay where it is until it `is_finished`. They throw
  /// RunError.
  void send_long(NetworkSend& send, const Record& record, const ucx::Payload& payload);
  void expose(NetworkSend& send, Record record, ucx::MappedMemory memory);
  /// Whether long messages go with no rendezvous, as they do over TCP, where that only adds a round trip.
  bool is_eager();
  /// On an eager link, writes the message to the socket now, or else returns false. UCX copies what does not
  /// fit.
  bool send_at_once(const Record& record, std::span<const std::byte> data);
  /// UCS_INPROGRESS, or how it ended.
  ucs_status_t status_of(NetworkSend& send) const;
  /// From a queue that ends before they do.
  void adopt(std::list<NetworkSend>& sends);
  void ask_for_grants();
  void grant(const QueueKey& key, std::uint32_t messages) {
    commit_empty({key, 0, messages, 0, 0, Record::Kind::grant});
  }

  /// Sends the batch if it may, and finishes what is under way. Returns whether anything is left to do.
  bool flush();
  /// Whether all that was sent will arrive even if nobody drives UCX. To be sure of that takes a further
  /// message, so unless it `is_thorough`, it may answer yes while it `is_in_doubt`.
  bool drain(bool is_thorough);
  bool is_in_doubt() const { return may_have_filled(kLeastSocketBytes); }
  bool has_unsent() const { return !sends_.empty() || batch_bytes_ > 0; }
  bool has_only_a_batch_for_tcp() const { return batch_bytes_ > 0 && sends_.empty() && is_over_tcp_; }

  void receive(const Envelope& envelope, const ucx::Arrival& arrival);
  void release(NetworkParcel parcel);
  /// It stands until its message comes, or `unpost`.
  void post(const PostedReceive& receive) { posted_.push_back(receive); }
  void unpost(const QueueKey& key) {
    std::erase_if(posted_, [&](const PostedReceive& receive) { return receive.key == key; });
  }

 private:
  friend class UcxTransport;

  /// The most that UCX sends over TCP as one eager fragment.
  static constexpr std::size_t kBatchBytes = 60'000;

  static constexpr std::size_t kLeastSocketBytes = 16 << 10;

  bool may_have_filled(std::size_t socket_bytes) const {
    return undrained_bytes_ > socket_bytes && credit_.unsettled() > static_cast<std::int64_t>(socket_bytes);
  }
  void commit_empty(const Record& record) {
    reserve(0);
    commit(record);
  }
  Envelope envelope(Envelope::Kind kind);
  void send_batch();
  void note_busy();
  void receive_record(const Record& record, const std::byte* content);
  std::shared_ptr<Landing> add_landing(const Record& record);
  bool place(const Record& record, const ucx::Arrival& arrival);
  void deliver(const Record& record, NetworkParcel parcel);
  void finish_landings();

  UcxTransport& transport_;
  UcxPeer& peer_;
  Credit credit_;
  bool is_over_tcp_ = false;  ///< known once data has been sent
  bool is_busy_ = false;
  bool is_undrained_ = false;
  bool has_announced_exit_ = false;

  PageBuffer batch_;
  std::size_t batch_bytes_ = 0;
  std::list<NetworkSend> sends_;  ///< batches, and what queues have left
  std::int64_t allowance_ = 0;
  std::size_t undrained_bytes_ = 0;
  std::optional<bool> is_eager_;
  std::map<std::uint64_t, ucx::MappedMemory> exposed_;
  std::uint64_t last_id_ = 0;

  std::list<std::shared_ptr<Landing>> landings_;
  std::vector<PostedReceive> posted_;
  std::uint64_t settled_ = 0;
  std::uint64_t reported_ = 0;
  std::uint64_t senders_allowance_ = 0;
  bool owes_credit_ = false;
};

}  // namespace collc
