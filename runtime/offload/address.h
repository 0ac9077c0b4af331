#pragma once

#include <netinet/in.h>

#include <string>

#include "runtime/transport/ucx/handles.h"

namespace collc::offload {

struct Address {
  std::string name;  ///< for messages
  sockaddr_storage socket{};
  socklen_t length = 0;

  /// From "HOST:PORT", "[IPV6]:PORT", or "PORT" on loopback, with `rank` added to the port.
  /// Throws UsageError.
  static Address resolve(std::string_view text, int rank);
  Address with_port(int port) const;
  ucs_sock_addr_t for_ucx() const { return {reinterpret_cast<const sockaddr*>(&socket), length}; }
};

}  // namespace collc::offload
