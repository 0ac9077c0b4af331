// Elements are independent, so the schedule runs once for each slice of every chunk. That bounds our memory,
// keeps data in the cache, and overlaps one slice's latency with the next one's work.
#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime/engine/plan.h"
#include "runtime/engine/queue.h"

namespace collc {

/// How many slices may be under way on a rank at once. Each has a copy of the plan's staging chunks.
inline constexpr int kLargestWindow = 8;
inline int window_of(const Plan& plan) { return plan.staging_chunks > 0 ? 2 : kLargestWindow; }

/// Bytes of each chunk that one message of a step with this `cnt` carries, at most. It suits every type.
std::size_t piece_bytes(int chunks, const QueueLimits& limits);

/// A block of 10 elements in 4 chunks: the first 8 run in the caller's memory, 2 to a chunk. The other 2 are
/// copied out and padded to 4, one to a chunk, and run as a last slice.
struct Slicing {
  std::size_t block_bytes = 0;
  std::size_t chunk_bytes = 0;  ///< of the part that divides evenly
  std::size_t slice_bytes = 0;  ///< the last slice of that part may be shorter
  std::int64_t even_slices = 0;
  std::size_t padded_bytes = 0;  ///< a chunk of the rest; 0 if there is none

  std::int64_t slices() const { return even_slices + (padded_bytes > 0 ? 1 : 0); }
  std::size_t widest() const { return std::max(slice_bytes, padded_bytes); }
  std::size_t width(std::int64_t slice) const {
    return slice == even_slices ? padded_bytes : std::min(slice_bytes, chunk_bytes - slice * slice_bytes);
  }
};

/// The same on all ranks. `count` is the elements of a block.
Slicing cut_slices(const PlanShape& shape, const QueueLimits& limits, std::size_t count,
                   std::size_t element_bytes);

}  // namespace collc
