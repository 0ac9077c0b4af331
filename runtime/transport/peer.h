#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

namespace collc {

/// Both are random, so that making one needs no agreement. A member is one rank of one team.
using ProcessId = std::uint64_t;
using MemberId = std::uint64_t;

/// Another process, as one transport reaches it. All teams share it.
class Peer {
 public:
  static constexpr std::size_t kLongestPost = 1024;

  virtual ~Peer() = default;

  /// Sends a short message outside all queues. It never blocks, and one to a lost peer is dropped.
  virtual void post(std::string message) = 0;
  /// Why it cannot be reached any more, if that is known to be so.
  virtual std::optional<std::string> loss() = 0;
};

struct Posted {
  Peer* from;
  std::string message;
};

/// Where transports put what peers have posted.
using Inbox = std::deque<Posted>;

}  // namespace collc
