#include "compiler/export/gpu_selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "compiler/support/text.h"

namespace collc {
namespace {

constexpr std::int64_t kFloatBytes = 4;
constexpr std::int64_t kWidestElement = 8;

std::int64_t blocks_in(const Collective& collective) {
  return collective.loop_chunks() / collective.block_chunks();
}

/// msccl keeps a call's count in an int: bytes for allgather and broadcast, and elements for a reduction.
bool wrapped_count_divides(const Schedule& schedule, std::int64_t bytes) {
  if (schedule.kind == CollectiveKind::alltoall) return true;  // it has a test of its own, in 64 bits
  const bool counts_bytes =
      schedule.kind == CollectiveKind::allgather || schedule.kind == CollectiveKind::broadcast;
  const std::int64_t count = counts_bytes ? bytes : bytes / kFloatBytes;
  return count <= INT32_MAX || static_cast<std::int32_t>(count) % schedule.loop_chunks == 0;
}

}  // namespace

std::int64_t divisible_elements(const Collective& collective, std::int64_t size) {
  const std::int64_t blocks = blocks_in(collective);
  std::int64_t bytes = std::max<std::int64_t>(size / blocks, 1);
  if (size % blocks != 0)
    bytes = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)));
  return bytes / std::gcd(bytes, kWidestElement);
}

std::int64_t largest_size_chosen(const Schedule& schedule, const GpuTarget& target) {
  if (target.is_msccl()) return schedule.max_bytes - 1;
  return schedule.max_bytes == 0 ? INT64_MAX : schedule.max_bytes;
}

std::optional<std::string> reason_to_skip(const Schedule& schedule, const GpuTarget& target,
                                          std::int64_t size) {
  const Collective collective = schedule.collective();
  if (const std::int64_t elements = divisible_elements(collective, size);
      elements % collective.block_chunks() != 0) {
    return fmt::format("{} do not divide a block's {}", counted(collective.block_chunks(), "chunk"),
                       counted(elements, "element"));
  }
  if (size < schedule.min_bytes) return fmt::format("it starts at {}", counted(schedule.min_bytes, "byte"));
  if (const std::int64_t largest = largest_size_chosen(schedule, target); size > largest)
    return fmt::format("it ends at {}", counted(largest, "byte"));
  if (target.is_msccl() && size % blocks_in(collective) == 0 && !wrapped_count_divides(schedule, size))
    return fmt::format("the count overflows 32 bits, and is then no multiple of {}", schedule.loop_chunks);
  return std::nullopt;
}

}  // namespace collc
