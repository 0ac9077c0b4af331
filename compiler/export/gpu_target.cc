#include "compiler/export/gpu_target.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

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

/// Where the schedule sets no limit, leaves to the loader's own algorithms the sizes at which it would hang.
void choose_max_bytes(Schedule& schedule, const GpuTarget& target) {
  if (has_size_limit(schedule)) return;
  // msccl has no way to say "any size", and sizes its scratch from the limit.
  if (target.is_msccl()) {
    schedule.max_bytes =
        std::max(GpuTarget::kMscclDefaultMaxBytes, std::min(schedule.min_bytes, INT64_MAX / 2) * 2);
  }
  const std::optional<SlotShortage> shortage = find_slot_shortage(schedule, target);
  if (!shortage || shortage->safe_bytes < std::max<std::int64_t>(schedule.min_bytes, 1)) return;
  schedule.max_bytes =
      target.is_msccl() ? std::min(schedule.max_bytes, shortage->safe_bytes + 1) : shortage->safe_bytes;
}

/// Tells of a limit that `choose_max_bytes` set to prevent a hang.
std::optional<Finding> note_on_max_bytes(const Schedule& converted, const GpuTarget& target) {
  const std::optional<SlotShortage> shortage = find_slot_shortage(converted, target);
  if (!shortage || converted.max_bytes != shortage->safe_bytes + (target.is_msccl() ? 1 : 0))
    return std::nullopt;
  return Finding{
      .severity = Severity::warning,
      .kind = "target-ignores",
      .message = fmt::format("{} ignores this file above {}: maxBytes is set so, since larger sizes "
                             "would overfill the {} slots of a connection and hang",
                             target.name, counted(shortage->safe_bytes, "byte"), shortage->slots),
      .place = converted.place};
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

Schedule in_dialect(const Schedule& schedule, const GpuTarget& target) {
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
  choose_max_bytes(result, target);
  return target.is_msccl() ? result : with_rccl_sizes(std::move(result));
}

VerifiedSchedule convert_for_target(const Schedule& schedule, const GpuTarget& target) {
  Schedule written = in_dialect(schedule, target);
  VerifiedSchedule result = require_sound(with_standard_sizes(written));
  std::ranges::move(check_for_target(written, result.report, target),
                    std::back_inserter(result.report.findings));
  if (!has_size_limit(schedule)) {
    if (const std::optional<Finding> note = note_on_max_bytes(result.schedule, target))
      result.report.findings.push_back(*note);
  }
  written.root = result.report.root;
  result.schedule = std::move(written);
  const std::string obstacles = errors_in(result.report.findings);
  if (obstacles.empty()) return result;
  throw ScheduleError(fmt::format("{}{}: cannot be written for {}", obstacles,
                                  to_string(FileLine{schedule.place.file}), target.name));
}

}  // namespace collc
