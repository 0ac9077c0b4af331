#pragma once

#include "compiler/support/hash.h"
#include "runtime/transport/peer.h"

namespace collc {

/// Tells whose message this is, since all queues between two processes share one way.
struct QueueKey {
  struct Hash {
    std::size_t operator()(const QueueKey& key) const {
      return scramble(key.receiver + (std::uint64_t{key.use} << 32 | key.connection));
    }
  };

  /// `index` is as in `Queues`.
  static constexpr std::uint32_t connection_of(int sender, int index) {
    return static_cast<std::uint32_t>(sender) << 10 | index;
  }
  bool operator==(const QueueKey&) const = default;

  MemberId receiver = 0;
  std::uint32_t use = 0;  ///< tells apart the queues of one connection
  std::uint32_t connection = 0;
};

}  // namespace collc
