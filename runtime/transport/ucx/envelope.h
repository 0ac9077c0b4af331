#pragma once

#include <span>

#include "runtime/engine/queue.h"
#include "runtime/transport/queue_key.h"
#include "runtime/transport/transport.h"

namespace collc {

/// Says what a message is for. In a batch, its content follows it, padded to a multiple of 8 bytes.
struct Record {
  enum class Kind : std::uint8_t {
    message,  ///< the content is the message
    tagged,   ///< it comes by a tagged send, and the content is the tag
    exposed,  ///< it is to be fetched, and the content is an id and the offer of its memory
    fetched,  ///< the content is that id
    ask,      ///< the sender has no credit for message `number`
    grant,    ///< it needs none for the first `number`
  };

  static constexpr std::size_t size_for(std::size_t content_bytes) {
    return sizeof(Record) + (content_bytes + 7) / 8 * 8;
  }

  QueueKey key{};
  CallSignature signature = 0;
  std::uint32_t number = 0;  ///< in its queue, since active messages can overtake each other
  std::uint32_t message_bytes = 0;
  std::uint16_t content_bytes = 0;
  Kind kind = Kind::message;
};

/// The header of every active message between processes.
struct Envelope {
  enum class Kind : std::uint8_t {
    batch,         ///< of records, of which there may be none
    long_message,  ///< the payload, which `record` describes
    post,
    exiting,  ///< with a `number` of 1, the sender waits to hear that all its data has arrived
    arrived,
    dropped,  ///< the sender has closed its first `number` endpoints to the receiver
  };

  std::span<const std::byte> as_header() const {
    return std::as_bytes(std::span(this, 1))
        .first(kind == Kind::long_message ? sizeof(*this) : sizeof(*this) - sizeof(record));
  }

  Kind kind = Kind::batch;
  ProcessId source = 0;
  std::uint64_t number = 0;   ///< with data, the sender's allowance
  std::uint64_t settled = 0;  ///< with data, for the credit of the other direction
  Record record{};
};

}  // namespace collc
