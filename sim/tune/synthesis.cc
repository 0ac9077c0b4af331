#include "sim/tune/synthesis.h"

#include <fmt/core.h>

#include <future>

#include "compiler/support/text.h"
#include "compiler/synth/program_text.h"
#include "compiler/topology/lower_bound.h"
#include "sim/tune/design_search.h"
#include "sim/tune/design_trials.h"
#include "sim/tune/tuner.h"

namespace collc {
namespace {

struct BuiltIn {
  Algorithm algorithm;
  double seconds;
  bool is_floor;
};

/// With that many chunks, unless `chunks` is 0.
std::optional<BuiltIn> fastest_of(std::vector<Entrant> entrants, const SynthesisRequest& request,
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
  return BuiltIn{built_in_algorithm(best.name), best.seconds[0], best.is_floor[0]};
}

std::optional<BuiltIn> fastest_built_in(const SynthesisRequest& request, const Routes& routes, int chunks,
                                        const std::shared_future<double>& to_beat) {
  std::vector<Algorithm> algorithms;
  for (const std::string& name : built_in_names(request.kind)) algorithms.push_back(built_in_algorithm(name));
  std::vector<Entrant> entrants = entrants_of(algorithms, request.options, routes);
  constexpr int kMostRanksForAllVariants = 128;
  if (routes.ranks() <= kMostRanksForAllVariants)
    return fastest_of(entrants, request, routes, chunks, to_beat);

  // Each variant takes seconds here, so they are tried only if that could gain anything.
  constexpr double kAtTheBound = 1.03;
  const auto variants = std::stable_partition(entrants.begin(), entrants.end(), [](const Entrant& entrant) {
    return !entrant.is_made_up || entrant.name.find("order=") != std::string::npos;
  });
  std::optional<BuiltIn> best = fastest_of({entrants.begin(), variants}, request, routes, chunks, to_beat);
  const Collective collective(request.kind, routes.ranks(), 1,
                              has_root(request.kind) ? request.options.root : 0);
  const double bound =
      lower_bound(collective, SizeTimer::count_for(collective, request.size), sizeof(float), routes)
          .seconds();
  if (std::min(to_beat.get(), best ? best->seconds : kUnlimited) <= kAtTheBound * bound) return best;
  std::optional<BuiltIn> other = fastest_of({variants, entrants.end()}, request, routes, chunks, to_beat);
  return !best || (other && other->seconds < best->seconds) ? other : best;
}

}  // namespace

Synthesis synthesize(const SynthesisRequest& request, const Routes& routes) {
  std::future<std::optional<BuiltIn>> racing;
  std::promise<double> designed;  // if the search throws, this goes first, and so ends the race
  const std::shared_future<double> to_beat = designed.get_future();
  const auto race_built_in = [&request, &routes, to_beat] {
    return fastest_built_in(request, routes, 0, to_beat);
  };
  // If no thread can start, the race runs in `get`, by which time the design is known.
  racing = std::async(std::launch::async | std::launch::deferred, race_built_in);
  std::optional<Synthesised> best = best_design(request, routes);
  designed.set_value(best ? best->seconds : kUnlimited);
  if (request.options.on_stage) request.options.on_stage("timing the built-in algorithms");
  const std::optional<BuiltIn> fastest = racing.get();
  const auto wins = [&](const std::optional<BuiltIn>& built_in) {
    return built_in && !built_in->is_floor && (!best || built_in->seconds <= best->seconds * (1 + 1e-9));
  };
  const std::optional<BuiltIn> allowed = request.chunks > 0 && wins(fastest)
                                             ? fastest_built_in(request, routes, request.chunks, to_beat)
                                             : fastest;
  if (allowed && wins(allowed)) {
    const std::string name = allowed->algorithm.spelling();
    best = {name,
            [text = pinned_program_text(allowed->algorithm, request.options,
                                        title_of(request, routes, allowed->algorithm.name))] { return text; },
            compile(allowed->algorithm, silent(request.options)), allowed->seconds};
  }
  if (!best) {
    throw ScheduleError(fmt::format("found no {} on {}{} that is within the {}limits", name_of(request.kind),
                                    counted(routes.ranks(), "rank"),
                                    request.chunks > 0 ? " with " + counted(request.chunks, "chunk") : "",
                                    request.as_loaded ? "target's " : ""));
  }
  return {*std::move(best), fastest ? fastest->algorithm.spelling() : "", fastest ? fastest->seconds : 0,
          fastest && fastest->is_floor};
}

}  // namespace collc
