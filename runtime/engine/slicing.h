// Elements are independent, so the schedule runs once for each slice of every chunk. That bounds our memory,
// keeps data in the cache, and overlaps one slice's latency with the next one's work.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "runtime/engine/call.h"
#include "runtime/engine/plan.h"
#include "runtime/engine/queue.h"

namespace collc {

inline constexpr int kLargestWindow = 8;

/// Bytes of each chunk that one message of a step with this `cnt` carries, at most.
std::size_t piece_bytes(int chunks, const QueueLimits& limits, std::size_t element_bytes);

/// How a block divides into chunks: 10 elements into 4 are 3, 3, 3 and 1, and 5 are 2, 2, 1 and 0.
struct BlockCut {
  BlockCut() = default;
  BlockCut(Extent extent, int chunks, std::size_t element_bytes);

  /// How many of the bytes `begin..begin + most` the chunk has.
  std::size_t part(int chunk, std::size_t begin, std::size_t most) const {
    const std::size_t size = chunk < full_chunks ? chunk_bytes : chunk == full_chunks ? rest() : 0;
    return std::min(size - std::min(size, begin), most);
  }
  std::size_t begin(std::int64_t slice) const { return static_cast<std::size_t>(slice) * slice_bytes; }
  /// How many of a chunk's bytes lie in a slice from `offset` on, up to `most`.
  std::size_t part_of_slice(int chunk, std::int64_t slice, std::size_t offset = 0,
                            std::size_t most = SIZE_MAX) const {
    return part(chunk, begin(slice) + offset, std::min(most, slice_bytes - std::min(offset, slice_bytes)));
  }
  std::size_t rest() const { return bytes - full_chunks * chunk_bytes; }

  std::ptrdiff_t offset = 0;  ///< in the caller's buffer, if the call is uneven
  std::size_t bytes = 0;
  std::size_t chunk_bytes = 0;
  std::size_t slice_bytes = 0;
  int full_chunks = 0;
};

/// A count, rounded up by less than a hundredth. Its order is that of the counts.
struct RoughCount {
  static RoughCount of(std::size_t count) {
    return {
        static_cast<std::uint16_t>((std::bit_cast<std::uint32_t>(static_cast<float>(count)) + 0xffff) >> 16)};
  }
  double value() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

  std::uint16_t bits = 0;
};

/// All ranks cut at the same places. In an uneven call, a rank has only as many slices as its own blocks
/// need.
/// One serves the calls of one plan.
struct Slicing {
  /// `count` is the elements of a block.
  void cut(const PlanShape& shape, const QueueLimits& limits, std::size_t count, std::size_t bytes_each);
  /// `blocks` has an extent for each of `Plan::blocks`. Given the count of the `longest` block of all ranks,
  /// shorter blocks get narrower slices, and all end together. Every slice then loads the links as the whole
  /// call does, where otherwise the longest blocks would have the last slices to themselves.
  void cut(const PlanShape& shape, const QueueLimits& limits, std::span<const Extent> blocks,
           std::size_t bytes_each, RoughCount longest = {});
  /// That a slice may be, with such elements.
  std::size_t widest(const PlanShape& shape, const QueueLimits& limits, std::size_t bytes_each) {
    use_elements_of(bytes_each, shape, limits);
    return widest_;
  }
  /// Makes all chunks as long as the first, for a schedule that does not say which chunk a step moves.
  void pad(int block_chunks);
  /// The same cuts, for elements of another size.
  Slicing with_elements_of(std::size_t bytes_each) const;

  /// How many slices may be under way on a rank at once. Each has a copy of the plan's staging chunks.
  int window_of(const Plan& plan) const {
    if (plan.staging_chunks == 0) return kLargestWindow;
    return static_cast<int>(
        std::bit_floor<unsigned>(std::clamp(staged_slices_ / plan.staging_chunks, 2, kLargestWindow)));
  }
  bool is_uneven() const { return !uneven.empty(); }
  const BlockCut& block(int index) const { return is_uneven() ? uneven[index] : even; }
  std::size_t begin(std::int64_t slice) const { return static_cast<std::size_t>(slice) * slice_bytes; }
  /// Of the longest chunk.
  std::size_t width(std::int64_t slice) const {
    return is_paced ? slice_bytes : std::min(slice_bytes, chunk_bytes - begin(slice));
  }
  /// Of the longest of these chunks.
  std::size_t width(std::span<const PlanRun> runs, std::int64_t slice) const;
  /// Of these chunks together.
  std::size_t bytes_in(std::span<const PlanRun> runs) const;
  /// Only their bytes `offset..offset + most` within a slice.
  std::size_t bytes_in(std::span<const PlanRun> runs, std::int64_t slice, std::size_t offset,
                       std::size_t most) const;

  std::size_t element_bytes = 1;
  std::size_t chunk_bytes = 0;  ///< of the longest chunk
  std::size_t slice_bytes = 0;
  std::int64_t slices = 0;
  std::int64_t full_slices = 0;  ///< the first ones, in which all chunks are equally wide
  bool is_paced = false;         ///< blocks have slices of their own widths
  BlockCut even;
  std::vector<BlockCut> uneven;  ///< as `Plan::blocks`

 private:
  void use_elements_of(std::size_t bytes_each, const PlanShape& shape, const QueueLimits& limits);
  void cut_longest_chunk();
  void pace(double longest_chunk_bytes);

  std::size_t widest_ = 0;
  int staged_slices_ = 0;  ///< of single chunks, that the staging memory may hold
};

/// Both ends know the sizes, so both leave out a message that would be empty. The first slice has all its
/// messages, since they also tell a rank that its peer has another count.
inline bool is_skipped(std::size_t step_width, std::int64_t slice) { return step_width == 0 && slice > 0; }

}  // namespace collc
