#pragma once

#include <span>

#include "runtime/engine/queue.h"
#include "runtime/transport/peer.h"
#include "runtime/transport/transport.h"

namespace collc {

/// Names one end of a network queue in its process.
struct QueueAddress {
  MemberId member = 0;
  std::uint64_t queue = 0;
};

/// The header of every active message between processes.
struct Envelope {
  enum class Kind : std::uint8_t {
    // For a queue:
    data,
    offer,    ///< of memory to put into, or of a tag to send with
    written,  ///< a put has landed
    credit,
    closed,  ///< no more puts will come
    // For the process:
    post,
    exiting,  ///< with a `number` of 1, the sender waits to hear that all its data has arrived
    arrived,
    dropped,  ///< the sender has closed its first `number` endpoints to the receiver
  };

  Kind kind = Kind::data;
  /// With the transport and the depth, a message can make its queue if it comes before the receiver's call.
  Transport transport = Transport::am;
  std::uint16_t depth = 0;
  CallSignature signature = 0;
  ProcessId source = 0;
  QueueAddress to{};
  std::uint64_t bytes = 0;   ///< of the message, or in an offer of a slot
  std::uint64_t number = 0;  ///< of the message in its queue, or in an offer the tag
  std::uint64_t credit = 0;  ///< messages released in the other direction

  bool is_for_queue() const { return kind <= Kind::closed; }
  std::span<const std::byte> as_header() const { return std::as_bytes(std::span(this, 1)); }
};

}  // namespace collc
