// How long messages may be, and how many a connection holds. The runtime and the simulator's default agree on
// it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace collc {

/// What all ranks have agreed that their queues can take.
struct QueueLimits {
  std::size_t slot_bytes = 0;  ///< the longest message
  int burst = 1;               ///< a step may stream its data as this many messages, one behind the other
  std::size_t staging_bytes = 16 << 20;  ///< for the chunks that lie in none of the caller's buffers
};

}  // namespace collc
