#include "runtime/engine/slicing.h"

#include <algorithm>

namespace collc {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kWidestElement = 8;
/// Up to here, copying a whole block twice costs less than the extra round trips of a second pass.
constexpr std::size_t kPadWholeBlockBytes = 4096;

std::size_t rounded_down(std::size_t bytes) {
  return std::max(kWidestElement, bytes - bytes % (bytes >= kCacheLine ? kCacheLine : kWidestElement));
}

std::size_t divided_up(std::size_t total, std::size_t part) { return (total + part - 1) / part; }

}  // namespace

std::size_t piece_bytes(int chunks, const QueueLimits& limits) {
  return rounded_down(limits.slot_bytes / std::max(chunks, 1));
}

Slicing cut_slices(const PlanShape& shape, const QueueLimits& limits, std::size_t count,
                   std::size_t element_bytes) {
  std::size_t widest = piece_bytes(shape.longest_message, limits) * limits.burst;
  if (shape.most_staging_chunks > 0)
    widest = std::min(widest, rounded_down(limits.staging_bytes / 2 / shape.most_staging_chunks));

  Slicing slicing{.block_bytes = count * element_bytes,
                  .chunk_bytes = count / shape.block_chunks * element_bytes};
  if (count % shape.block_chunks != 0) {
    slicing.padded_bytes = element_bytes;
    if (slicing.block_bytes <= kPadWholeBlockBytes && slicing.chunk_bytes < widest) {
      slicing.padded_bytes += slicing.chunk_bytes;
      slicing.chunk_bytes = 0;
    }
  }
  if (slicing.chunk_bytes <= widest) {
    slicing.slice_bytes = slicing.chunk_bytes;
    slicing.even_slices = slicing.chunk_bytes > 0 ? 1 : 0;
    return slicing;
  }
  slicing.slice_bytes = widest;
  slicing.even_slices = static_cast<std::int64_t>(divided_up(slicing.chunk_bytes, widest));
  return slicing;
}

}  // namespace collc
