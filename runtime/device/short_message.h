// Plain structs as messages on the host's queues. Nothing blocks: false or nothing means try again.
#pragma once

#include <cstring>
#include <optional>
#include <string>

#include "collc/error.h"
#include "runtime/engine/queue.h"

namespace collc {

template <class Content>
bool send_short(SendQueue& send_queue, const Content& content, CallSignature signature) {
  std::byte* room = send_queue.reserve(sizeof(content), nullptr);
  if (room == nullptr) return false;
  std::memcpy(room, &content, sizeof(content));
  send_queue.commit(sizeof(content), signature);
  return true;
}

template <class Content>
std::optional<Content> receive_short(ReceiveQueue& receive_queue, int peer, CallSignature signature) {
  const Message* message = receive_queue.peek();
  if (message == nullptr) return std::nullopt;
  if (message->signature != signature || message->bytes != sizeof(Content)) {
    throw MismatchError(
        "a message from rank " + std::to_string(peer) +
        " belongs to another call: the two disagree on the schedule, count, type, operator or "
        "root, or on the order of calls");
  }
  Content content;
  std::memcpy(&content, message->data, sizeof(content));
  receive_queue.release();
  return content;
}

}  // namespace collc
