#include "sim/tune/simulator_judge.h"

#include "compiler/synth/seeds.h"
#include "compiler/topology/lower_bound.h"
#include "sim/tune/tuner.h"

namespace collc {
namespace {

/// With that many chunks, unless `chunks` is 0.
std::optional<TimedAlgorithm> fastest_of(std::vector<Entrant> entrants, const SynthesisRequest& request,
                                         const Routes& routes, int chunks,
                                         const std::shared_future<double>& to_beat) {
  for (Entrant& entrant : entrants) {
    entrant.is_made_up = true;
    entrant.make = [&request, chunks, make = entrant.make] {
      VerifiedSchedule verified = make();
      if (chunks > 0 && verified.schedule.collective().block_chunks() != chunks)
        throw ScheduleError("it has other chunks");
      return request.as_loaded ? request.as_loaded(verified.schedule) : std::move(verified);
    };
  }
  const std::vector<Curve> curves =
      race(entrants, routes, {request.size},
           {.skipping = SizeTimer::Skipping::in_long_calls, .time_to_beat = [&] { return to_beat.get(); }});
  if (curves.empty()) return std::nullopt;
  const Curve& best = curves[find_winners(curves, {request.size}, 1e-9)[0].curve];
  return TimedAlgorithm{built_in_algorithm(best.name), best.seconds[0], best.is_floor[0]};
}

}  // namespace

double SimulatorJudge::seconds(const VerifiedSchedule& verified, std::int64_t size,
                               const Routes& routes) const {
  return SizeTimer(verified, routes, SizeTimer::Skipping::in_long_calls).seconds(size);
}

double SimulatorJudge::seconds_of_uneven(const VerifiedSchedule& verified, const BlockCounts& counts,
                                         const Routes& routes) const {
  const auto& [schedule, report] = verified;
  return TimingModel(schedule, report.summary.buffering, schedule.placements()[0], routes, true)
      .predict(counts, DataType::float32)
      .seconds;
}

std::optional<TimedAlgorithm> SimulatorJudge::fastest_built_in(
    const SynthesisRequest& request, const Routes& routes, int chunks,
    const std::shared_future<double>& to_beat) const {
  std::vector<Entrant> entrants =
      entrants_of(built_ins_to_try(request.kind, routes.ranks()), request.options, routes);
  constexpr int kMostRanksForAllVariants = 128;
  if (routes.ranks() <= kMostRanksForAllVariants)
    return fastest_of(entrants, request, routes, chunks, to_beat);

  // Each variant takes seconds here, so they are tried only if that could gain anything.
  constexpr double kAtTheBound = 1.03;
  const auto variants = std::stable_partition(entrants.begin(), entrants.end(), [](const Entrant& entrant) {
    return !entrant.is_made_up || entrant.name.find("order=") != std::string::npos;
  });
  std::optional<TimedAlgorithm> best =
      fastest_of({entrants.begin(), variants}, request, routes, chunks, to_beat);
  const Collective collective(request.kind, routes.ranks(), 1,
                              has_root(request.kind) ? request.options.root : 0);
  const double bound = lower_bound(collective, SizeTimer::count_for(collective, request.size), sizeof(float),
                                   routes, BoundOf::schedules)
                           .seconds();
  if (std::min(to_beat.get(), best ? best->seconds : kUnlimited) <= kAtTheBound * bound) return best;
  std::optional<TimedAlgorithm> other =
      fastest_of({variants, entrants.end()}, request, routes, chunks, to_beat);
  return !best || (other && other->seconds < best->seconds) ? other : best;
}

}  // namespace collc
