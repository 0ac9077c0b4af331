#pragma once

#include "runtime/transport/peer.h"

namespace collc {

/// Tells whose message this is, since all queues between two processes share one way.
struct QueueKey {
  /// `index` is as in `Queues`.
  static constexpr std::uint32_t connection_of(int sender, int index) {
    return static_cast<std::uint32_t>(sender) << 10 | index;
  }
  int sender() const { return static_cast<int>(connection >> 10); }
  bool operator==(const QueueKey&) const = default;

  MemberId receiver = 0;
  std::uint32_t call = 0;
  std::uint32_t connection = 0;
};

}  // namespace collc
