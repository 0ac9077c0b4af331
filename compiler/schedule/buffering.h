// What a schedule asks of its queues, on any transport, and in the simulator.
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

/// What a schedule asks of its queues.
struct QueueNeeds {
  int queues_per_peer = 1;
  int buffering = 1;        ///< messages that each must hold
  int longest_message = 1;  ///< in chunks
  std::size_t element_bytes = sizeof(double);
  int loop_chunks = INT32_MAX;  ///< of the largest buffer
  int send_queues = INT32_MAX;  ///< of one rank
  bool reduces = true;
};

/// The burst that keeps a network busy, as a power of two. Four bursts may be under way on a connection.
int burst_for(double bandwidth_delay, std::size_t slot_bytes, const QueueNeeds& needs);

}  // namespace collc
