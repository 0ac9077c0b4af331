// How long messages may be, and how many a connection holds: for the runtime, and for the simulator's
// default.
#pragma once

#include <algorithm>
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

enum class Wire : std::uint8_t { none, tcp, rdma };

/// How ranks reach each other. Each count is the largest that any of them has.
struct Connectivity {
  Wire wire = Wire::none;
  int shared_memory_peers = 0;
  int busy_network_peers = 0;  ///< those for which it may hold buffers at once
  double bandwidth_delay = 0;  ///< the bytes that the network carries during a round trip
};

struct QueueGeometry {
  QueueLimits limits;
  /// A network queue always has room for this many messages. Credits go back in batches of the same size, so
  /// twice as many may be under way.
  int network_depth = 0;
  int ring_buffers = 0;  ///< the slots that a queue within a host may fill
  int queues_per_peer = 1;

  /// The bytes that a rank may have under way to one peer over the network.
  std::int64_t network_allowance() const {
    constexpr std::size_t kLongestUsualSlot = 1 << 20;
    return static_cast<std::int64_t>(std::min(limits.slot_bytes, kLongestUsualSlot)) * window() *
           queues_per_peer;
  }
  /// Long messages that may be under way on a connection.
  int window() const { return network_depth > 0 ? 2 * network_depth : ring_buffers; }
};

/// The burst that keeps a network busy, as a power of two. Four bursts may be under way on a connection.
int burst_for(double bandwidth_delay, std::size_t slot_bytes, const QueueNeeds& needs);

/// Slots shrink as a schedule's queues grow in number, which keeps a rank within a budget, and bursts grow
/// with the bandwidth-delay product. Where there is a network, it alone sizes the slots. Schedules with the
/// same geometry share their queues. Throws UsageError if the needs are beyond the runtime.
QueueGeometry size_queues(const Connectivity& connectivity, const QueueNeeds& needs = {});

}  // namespace collc
