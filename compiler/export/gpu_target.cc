#include "compiler/export/gpu_target.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "compiler/support/text.h"

namespace collc {
namespace {

constexpr std::array<GpuTarget, 2> kTargets{
    {{"msccl", 256, 216, 32, "reduce_scatter"}, {"rccl", 64, 64, 128, "reducescatter"}}};

}  // namespace

std::string_view GpuTarget::spelling_of(CollectiveKind kind) const {
  if (kind == CollectiveKind::reduce_scatter) return reduce_scatter;
  const bool lacks = is_msccl() ? kind == CollectiveKind::gather || kind == CollectiveKind::scatter
                                : kind >= CollectiveKind::declared;
  return lacks ? "" : name_of(kind);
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
  const Collective collective = schedule.collective();
  for (int id = 0; schedule.kind != CollectiveKind::unknown && id < schedule.rank_count(); ++id) {
    result.ranks[id].input_chunks = collective.input_size(id);
    result.ranks[id].output_chunks = collective.output_size(id);
  }
  result.quirks.clear();
  result.kind_spelling = target.spelling_of(schedule.kind);
  if (result.name.empty() || !GpuTarget::takes_name(result.name)) result.name = name_of(schedule.kind);
  result.protocol = std::string(find_protocol(schedule.protocol).value_or(schedule.protocol));
  // msccl has no way to say "any size", and sizes its scratch from the limit.
  const bool unlimited =
      result.max_bytes == 0 || result.max_bytes == std::numeric_limits<std::int64_t>::max();
  if (target.is_msccl() && unlimited)
    result.max_bytes =
        std::max(GpuTarget::kMscclDefaultMaxBytes, std::min(result.min_bytes, INT64_MAX / 2) * 2);
  return result;
}

VerifiedSchedule convert_for_target(const Schedule& schedule, const GpuTarget& target) {
  VerifiedSchedule result = require_sound(in_dialect(schedule, target));
  std::ranges::move(check_for_target(result.schedule, result.report, target),
                    std::back_inserter(result.report.findings));
  const std::string obstacles = errors_in(result.report.findings);
  if (obstacles.empty()) return result;
  throw ScheduleError(fmt::format("{}{}: cannot be written for {}", obstacles,
                                  to_string(FileLine{schedule.place.file}), target.name));
}

}  // namespace collc
