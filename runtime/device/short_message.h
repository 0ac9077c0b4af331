// Plain structs as messages on the host's links. Nothing blocks: false or nothing means try again.
#pragma once

#include <cstring>
#include <optional>
#include <string>

#include "collc/error.h"
#include "runtime/engine/link.h"

namespace collc {

template <class Content>
bool send_short(Outlet& outlet, const Content& content, Stamp stamp) {
  std::byte* room = outlet.reserve(sizeof(content), nullptr);
  if (room == nullptr) return false;
  std::memcpy(room, &content, sizeof(content));
  outlet.commit(sizeof(content), stamp);
  return true;
}

template <class Content>
std::optional<Content> receive_short(Inlet& inlet, int peer, Stamp stamp) {
  const Message* message = inlet.peek();
  if (message == nullptr) return std::nullopt;
  if (message->stamp != stamp || message->bytes != sizeof(Content)) {
    throw MismatchError(
        "a message from rank " + std::to_string(peer) +
        " belongs to another call: the two disagree on the schedule, count, type, operator or "
        "root, or on the order of calls");
  }
  Content content;
  std::memcpy(&content, message->data, sizeof(content));
  inlet.release();
  return content;
}

}  // namespace collc
