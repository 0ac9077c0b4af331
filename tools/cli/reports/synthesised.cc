#include "tools/cli/reports/synthesised.h"

#include <fmt/core.h>

#include "sim/tune/curves.h"
#include "tools/cli/network/kernel_option.h"

namespace collc::cli {
namespace {

TimingModel model_of(const VerifiedSchedule& verified, const Routes& routes, const KernelChoice& kernel) {
  const auto& [schedule, report] = verified;
  return {schedule, report.summary.buffering, schedule.placements()[0], routes, schedule.uneven, {}, kernel};
}

}  // namespace

BlockCounts counts_of(const SynthesisRequest& request, const Collective& collective) {
  return request.uneven_counts.is_uneven() ? request.uneven_counts
                                           : SizeTimer::count_for(collective, request.size);
}

Bound bound_of(const SynthesisRequest& request, const Routes& routes, BoundOf subject) {
  const Collective collective(request.kind, routes.ranks(), 1,
                              has_root(request.kind) ? request.options.root : 0);
  return lower_bound(collective, counts_of(request, collective), sizeof(float), routes, subject);
}

VerifiedSchedule with_instances(const Synthesised& found, const SynthesisRequest& request, int instances) {
  if (instances == 1) return found.verified;
  if (request.options.on_stage) request.options.on_stage(fmt::format("compiling {} instances", instances));
  CompileOptions options = silent(request.options);
  options.instances = instances;
  VerifiedSchedule verified = compile(algorithm_from_text(found.name, found.source()), options);
  verified.schedule.name = found.verified.schedule.name;
  verified.schedule.source = found.verified.schedule.source;
  verified.schedule.uneven = found.verified.schedule.uneven;
  return verified;
}

std::optional<GpuKernel> settle_kernel(Synthesised& best, const SynthesisRequest& request,
                                       const Routes& routes, std::optional<Protocol> protocol) {
  const BlockCounts counts = counts_of(request, best.verified.schedule.collective());
  if (!routes.network().gpu) return std::nullopt;
  const GpuKernel picked =
      model_of(best.verified, routes, {protocol}).kernel_for(counts, sizeof(float)).value();
  // More instances are more chunks.
  for (int instances = request.chunks > 0 ? 1 : static_cast<int>(picked.blocks_per_lane);; --instances) {
    try {
      VerifiedSchedule verified = with_instances(best, request, instances);
      verified.schedule.protocol = name_of(picked.protocol);
      const std::optional<VerifiedSchedule> loaded =
          request.as_loaded ? std::optional(request.as_loaded(verified.schedule)) : std::nullopt;
      const VerifiedSchedule& run = loaded ? *loaded : verified;
      const Prediction prediction =
          model_of(run, routes, as_written(run.schedule)).predict(counts, DataType::float32);
      best.seconds = prediction.seconds;
      best.verified = std::move(verified);
      GpuKernel kernel = prediction.kernel.value();
      kernel.blocks_per_lane = instances;
      return kernel;
    } catch (const ScheduleError&) {
      if (instances == 1) throw;
    }
  }
}

}  // namespace collc::cli
