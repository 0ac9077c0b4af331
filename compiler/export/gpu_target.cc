#include "compiler/export/gpu_target.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "compiler/export/gpu_selection.h"
#include "compiler/export/gpu_slots.h"
#include "compiler/export/gpu_steps.h"
#include "compiler/export/rccl_steps.h"
#include "compiler/support/text.h"
#include "compiler/xml/rccl_sizes.h"

namespace collc {
namespace {

constexpr std::array<GpuTarget, 2> kTargets{{{"msccl", 256, 216, 32, "reduce_scatter", 32'768, 576'000},
                                             {"rccl", 64, 64, 128, "reducescatter", 16'384, 50'176}}};

bool has_size_limit(const Schedule& schedule) {
  return schedule.max_bytes != 0 && schedule.max_bytes != std::numeric_limits<std::int64_t>::max();
}

void claim_buffer_sizes(Schedule& schedule) {
  const Collective collective = schedule.collective();
  // For a custom collective, msccl wants both buffers to be claimed at the size of the larger.
  const bool is_custom = !is_nccl_collective(schedule.kind);
  for (int id = 0; id < schedule.rank_count(); ++id) {
    schedule.ranks[id].input_chunks = is_custom ? collective.loop_chunks() : collective.input_size(id);
    schedule.ranks[id].output_chunks = is_custom ? collective.loop_chunks() : collective.output_size(id);
  }
}

/// msccl has no way to say "any size". It allocates scratch for the limit, and counts elements in an int.
std::int64_t msccl_size_limit(const Schedule& schedule, std::int64_t size) {
  const bool has_scratch =
      std::ranges::any_of(schedule.ranks, [](const Rank& rank) { return rank.scratch_chunks > 0; });
  return std::max({has_scratch ? GpuTarget::kMscclDefaultMaxBytes : std::int64_t{1} << 31,
                   std::min(schedule.min_bytes, INT64_MAX / 2) * 2, size + 1});
}

/// Where the schedule sets no limit, leaves to the loader's own algorithms the sizes at which it would hang.
void choose_max_bytes(Schedule& schedule, const GpuTarget& target, std::int64_t size) {
  if (has_size_limit(schedule)) return;
  if (target.is_msccl()) schedule.max_bytes = msccl_size_limit(schedule, size);
  const std::optional<SlotShortage> shortage = find_slot_shortage(schedule, target);
  if (!shortage || shortage->safe_bytes < std::max<std::int64_t>(schedule.min_bytes, 1)) return;
  schedule.max_bytes =
      target.is_msccl() ? std::min(schedule.max_bytes, shortage->safe_bytes + 1) : shortage->safe_bytes;
}

Finding ignored(const Schedule& converted, const GpuTarget& target, Severity severity,
                std::string_view when) {
  return {.severity = severity,
          .kind = "target-ignores",
          .message = fmt::format("{} ignores this file {}", target.name, when),
          .place = converted.place};
}

/// Tells of a limit that `choose_max_bytes` set to prevent a hang, or to spare memory where no size is known.
std::optional<Finding> note_on_max_bytes(const Schedule& converted, const GpuTarget& target,
                                         std::int64_t size) {
  const std::optional<SlotShortage> shortage = find_slot_shortage(converted, target);
  if (shortage && largest_size_chosen(converted, target) == shortage->safe_bytes) {
    return ignored(converted, target, Severity::warning,
                   fmt::format("above {}: maxBytes is set so, since larger sizes would overfill the {} slots "
                               "of a connection and hang",
                               counted(shortage->safe_bytes, "byte"), shortage->slots));
  }
  if (size > 0 || !target.is_msccl() || converted.max_bytes != GpuTarget::kMscclDefaultMaxBytes)
    return std::nullopt;
  return ignored(
      converted, target, Severity::warning,
      "from 128 MiB on, since it allocates scratch for the largest size; --max-bytes sets another");
}

std::optional<Finding> note_on_chunks(const Schedule& converted, const GpuTarget& target) {
  const int chunks = converted.collective().block_chunks();
  if (std::has_single_bit(static_cast<unsigned>(chunks))) return std::nullopt;
  return ignored(converted, target, Severity::warning,
                 fmt::format("unless a block's count is a multiple of {}, which no power of two is", chunks));
}

std::optional<Finding> fault_at_size(const Schedule& converted, const GpuTarget& target, std::int64_t size) {
  const std::optional<std::string> reason = reason_to_skip(converted, target, size);
  if (!reason) return std::nullopt;
  return ignored(converted, target, Severity::error,
                 fmt::format("at the {} that it is for: {}", counted(size, "byte"), *reason));
}

}  // namespace

std::string_view GpuTarget::spelling_of(CollectiveKind kind) const {
  if (kind == CollectiveKind::reduce_scatter) return reduce_scatter;
  const bool lacks = is_msccl() ? kind == CollectiveKind::gather || kind == CollectiveKind::scatter
                                : !is_nccl_collective(kind);
  return lacks ? "" : is_nccl_collective(kind) ? name_of(kind) : "custom";
}

bool GpuTarget::takes_name(std::string_view name) { return std::ssize(xml_escaped(name)) <= kLongestValue; }

const GpuTarget& find_gpu_target(std::string_view name) {
  const auto* found = std::ranges::find(kTargets, lower_case(name), &GpuTarget::name);
  if (found == kTargets.end())
    throw UsageError(fmt::format("{} is not a target; there are msccl and rccl", in_quotes(name)));
  return *found;
}

std::optional<std::string_view> find_protocol(std::string_view name) {
  for (const std::string_view protocol : {"Simple", "LL", "LL128"}) {
    if (equal_ignoring_case(name, protocol)) return protocol;
  }
  return std::nullopt;
}

std::string protocol_between_hosts(const Schedule& schedule) {
  // The proxy thread takes its step sizes from the ring algorithm of the collective. Only for these two do
  // they differ from the interpreter's.
  const bool differs = schedule.kind == CollectiveKind::broadcast || schedule.kind == CollectiveKind::reduce;
  const bool hangs = differs && find_protocol(schedule.protocol) == "Simple" && schedule.rank_count() > 1;
  return hangs ? "LL" : schedule.protocol;
}

Schedule in_dialect(const Schedule& schedule, const GpuTarget& target, std::int64_t size) {
  Schedule result = normalise_steps(schedule, GpuTarget::kLargestCount);
  result.protocol = std::string(find_protocol(schedule.protocol).value_or(schedule.protocol));
  if (!target.is_msccl()) result = with_rccl_steps(result, target.steps_per_lane);
  for (Rank& rank : result.ranks) {
    if (rank.lanes.empty()) rank.lanes.emplace_back();  // a kernel cannot be launched with no thread blocks
  }
  claim_buffer_sizes(result);
  result.quirks.clear();
  result.uneven = false;
  result.kind_spelling = target.spelling_of(schedule.kind);
  if (result.name.empty() || !GpuTarget::takes_name(result.name) ||
      result.name == GpuTarget::kMscclReservedName)
    result.name = name_of(schedule.kind);
  if (target.is_msccl() && result.kind == CollectiveKind::alltoall && result.out_of_place)
    result.in_place = false;
  choose_max_bytes(result, target, size);
  return target.is_msccl() ? result : with_rccl_sizes(std::move(result));
}

VerifiedSchedule convert_for_target(const Schedule& schedule, const GpuTarget& target, std::int64_t size) {
  Schedule written = in_dialect(schedule, target, size);
  VerifiedSchedule result = require_sound(with_standard_sizes(written));
  std::ranges::move(check_for_target(written, result.report, target),
                    std::back_inserter(result.report.findings));
  for (const std::optional<Finding>& finding :
       {has_size_limit(schedule) ? std::nullopt : note_on_max_bytes(result.schedule, target, size),
        size > 0 ? fault_at_size(result.schedule, target, size) : note_on_chunks(result.schedule, target)}) {
    if (finding) result.report.findings.push_back(*finding);
  }
  written.root = result.report.root;
  result.schedule = std::move(written);
  const std::string obstacles = errors_in(result.report.findings);
  if (obstacles.empty()) return result;
  throw ScheduleError(fmt::format("{}{}: cannot be written for {}", obstacles,
                                  to_string(FileLine{schedule.place.file}), target.name));
}

}  // namespace collc
