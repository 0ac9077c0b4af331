// For gather and scatter, rccl takes `nchunksperloop`, `minBytes` and `maxBytes` to be of one rank's block.
// Everywhere else they are of the larger buffer, which is the standard here.
#pragma once

#include <algorithm>
#include <cstdint>

#include "compiler/schedule/schedule.h"

namespace collc {

inline bool is_gather_or_scatter(CollectiveKind kind) {
  return kind == CollectiveKind::gather || kind == CollectiveKind::scatter;
}

/// Whether the sizes are in rccl's form, which shows in the `i_chunks` and `o_chunks` that a rank claims.
inline bool counts_one_block(const Schedule& schedule) {
  const std::int64_t whole = std::int64_t{schedule.loop_chunks} * schedule.rank_count();
  return is_gather_or_scatter(schedule.kind) && schedule.rank_count() > 1 &&
         std::ranges::any_of(schedule.ranks, [&](const Rank& rank) {
           const auto [smaller, larger] = std::minmax(rank.input_chunks, rank.output_chunks);
           return smaller == schedule.loop_chunks && larger == whole;
         });
}

inline Schedule with_standard_sizes(Schedule schedule) {
  if (!counts_one_block(schedule)) return schedule;
  const int ranks = schedule.rank_count();
  schedule.loop_chunks *= ranks;
  for (std::int64_t* bytes : {&schedule.min_bytes, &schedule.max_bytes})
    *bytes = *bytes > INT64_MAX / ranks ? INT64_MAX : *bytes * ranks;
  return schedule;
}

/// The schedule must have standard sizes, and claim the true sizes of its buffers.
inline Schedule with_rccl_sizes(Schedule schedule) {
  if (!is_gather_or_scatter(schedule.kind)) return schedule;
  const int ranks = schedule.rank_count();
  schedule.loop_chunks /= ranks;
  schedule.min_bytes = schedule.min_bytes / ranks + (schedule.min_bytes % ranks != 0 ? 1 : 0);
  // Rounding must not turn a limit into 0, which means none.
  if (schedule.max_bytes > 0) schedule.max_bytes = std::max<std::int64_t>(schedule.max_bytes / ranks, 1);
  return schedule;
}

}  // namespace collc
