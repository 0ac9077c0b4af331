#include "compiler/export/gpu_slots.h"

#include <algorithm>
#include <set>

#include "compiler/export/gpu_steps.h"
#include "compiler/verify/checks.h"

namespace collc {
namespace {

std::int64_t slot_bytes(const Schedule& schedule, const GpuTarget& target) {
  if (schedule.protocol == "LL") return target.ll_slot_bytes;
  if (schedule.protocol == "LL128") return target.ll128_slot_bytes;
  // The host packs chunks as the collective's ring algorithm would, and these two fill a quarter of a slot.
  const bool fills_less =
      schedule.kind == CollectiveKind::broadcast || schedule.kind == CollectiveKind::reduce;
  return fills_less ? 512 << 10 : 2 << 20;
}

/// The slots that a connection needs while each takes `chunks` chunks. 0 if no number is enough.
int slots_needed(const Schedule& schedule, int chunks) {
  const Schedule pieces = normalise_steps(schedule, chunks);
  FindingLog log;
  const StepNumbers numbers(pieces);
  const Matching matching = match_messages(pieces, numbers, log);
  if (log.has_errors()) return 0;
  const WaitGraph graph(pieces, numbers, matching);
  return graph.cycle().empty() ? graph.buffering() : 0;
}

/// The numbers of chunks in a slot at which some message takes more slots than with one chunk more, largest
/// first. The first stands for the smallest sizes.
std::set<int, std::greater<>> distinct_packings(const Schedule& schedule) {
  std::set<int> counts;
  for_each_step(schedule, [&](StepId, const Step& step) {
    if (step.traits().sends) counts.insert(step.count);
  });
  std::set<int, std::greater<>> packings{GpuTarget::kLargestCount};
  for (const int count : counts) {
    for (int chunks = 1; chunks < GpuTarget::kLargestCount; ++chunks) {
      if ((count - 1) / chunks != (count - 1) / (chunks + 1)) packings.insert(chunks);
    }
  }
  return packings;
}

}  // namespace

bool can_count_slots(const Schedule& schedule) {
  constexpr std::int64_t kMostChunksExamined = 1 << 22;
  std::int64_t chunks = 0;
  for_each_step(schedule, [&](StepId, const Step& step) { chunks += step.count; });
  return chunks <= kMostChunksExamined;
}

std::optional<SlotShortage> find_slot_shortage(const Schedule& schedule, const GpuTarget& target) {
  const int slots = schedule.protocol == "Simple" ? 2 : 8;
  if (!can_count_slots(schedule) || slots_needed(schedule, 1) <= slots) return std::nullopt;
  for (const int chunks : distinct_packings(schedule)) {
    const int needed = slots_needed(schedule, chunks);
    if (needed <= slots) continue;
    const std::int64_t safe_chunk_bytes =
        chunks == GpuTarget::kLargestCount ? 0 : slot_bytes(schedule, target) / (chunks + 1);
    return SlotShortage{slots, needed, safe_chunk_bytes * schedule.loop_chunks};
  }
  return std::nullopt;
}

}  // namespace collc
