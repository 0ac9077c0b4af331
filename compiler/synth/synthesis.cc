#include "compiler/synth/synthesis.h"

#include <fmt/core.h>

#include "compiler/support/text.h"
#include "compiler/synth/design_search.h"
#include "compiler/synth/seeds.h"
#include "compiler/synth/uneven_synthesis.h"
#include "compiler/topology/lower_bound.h"

namespace collc {
namespace {

/// Above this many ranks, a search takes many seconds for its last few percent.
constexpr int kMostRanksToPolish = 32;

double least_seconds(const SynthesisRequest& request, const Routes& routes) {
  const Collective collective(request.kind, routes.ranks(), 1,
                              has_root(request.kind) ? request.options.root : 0);
  const std::int64_t block_bytes = request.size / collective.loop_chunks();
  return lower_bound(collective, std::max<std::int64_t>(block_bytes, 1), 1, routes, BoundOf::schedules)
      .seconds();
}

bool leaves_nothing_to_gain(double seconds, double bound, const Routes& routes) {
  if (routes.ranks() <= kMostRanksToPolish) return seconds <= 1.05 * bound;
  // The bound leaves out a GPU's flags, launch and thread blocks, which every schedule pays for.
  return seconds <= (routes.network().gpu ? 1.3 : 1.1) * bound;
}

std::optional<Synthesised> best_seed(const SynthesisRequest& request, const Routes& routes,
                                     const Judge& judge, const std::vector<Algorithm>& seeds, double bound) {
  constexpr double kAtTheBound = 1.025;
  std::optional<Synthesised> best;
  for (const Algorithm& seed : seeds) {
    if (best && best->seconds <= kAtTheBound * bound) break;
    if (request.options.on_stage) request.options.on_stage("timing " + seed.spelling());
    try {
      Synthesised found = as_synthesised(seed, request, routes);
      if (request.chunks > 0 && found.verified.schedule.collective().block_chunks() != request.chunks)
        continue;
      found.seconds = request.as_loaded
                          ? judge.seconds(request.as_loaded(found.verified.schedule), request.size, routes)
                          : judge.seconds(found.verified, request.size, routes);
      if (!best || found.seconds < best->seconds) best = std::move(found);
    } catch (const ScheduleError&) {
      continue;  // it is beyond a limit
    }
  }
  return best;
}

/// Designs and the built-in algorithms race side by side.
Synthesis search(const SynthesisRequest& request, const Routes& routes, const Judge& judge,
                 std::optional<Synthesised> seed) {
  std::future<std::optional<TimedAlgorithm>> racing;
  std::promise<double> designed;  // if the search throws, this goes first, and so ends the race
  const std::shared_future<double> to_beat = designed.get_future();
  const auto race_built_in = [&request, &routes, &judge, to_beat] {
    return judge.fastest_built_in(request, routes, 0, to_beat);
  };
  // If no thread can start, the race runs in `get`, by which time the design is known.
  racing = std::async(std::launch::async | std::launch::deferred, race_built_in);
  std::optional<Synthesised> best = best_design(request, routes, judge);
  std::optional<TimedAlgorithm> seeded;
  if (seed) seeded = {built_in_algorithm(seed->name), seed->seconds, false};
  if (seed && (!best || seed->seconds <= best->seconds)) best = std::move(seed);
  designed.set_value(best ? best->seconds : kUnlimited);
  if (request.options.on_stage) request.options.on_stage("timing the built-in algorithms");
  const std::optional<TimedAlgorithm> fastest = racing.get();
  const auto wins = [&](const std::optional<TimedAlgorithm>& built_in) {
    return built_in && !built_in->is_floor && (!best || built_in->seconds <= best->seconds * (1 + 1e-9));
  };
  const std::optional<TimedAlgorithm> allowed =
      request.chunks > 0 && wins(fastest) ? judge.fastest_built_in(request, routes, request.chunks, to_beat)
                                          : fastest;
  if (allowed && wins(allowed)) {
    best = as_synthesised(allowed->algorithm, request, routes);
    best->seconds = allowed->seconds;
  }
  if (!best) {
    throw ScheduleError(fmt::format("found no {} on {}{} that is within the {}limits", name_of(request.kind),
                                    counted(routes.ranks(), "rank"),
                                    request.chunks > 0 ? " with " + counted(request.chunks, "chunk") : "",
                                    request.as_loaded ? "target's " : ""));
  }
  const std::optional<TimedAlgorithm>& known =
      seeded && (!fastest || seeded->seconds < fastest->seconds) ? seeded : fastest;
  return {*std::move(best), known ? known->algorithm.spelling() : "", known ? known->seconds : 0,
          known && known->is_floor};
}

}  // namespace

Synthesis synthesize(const SynthesisRequest& request, const Routes& routes, const Judge& judge) {
  if (request.uneven_counts.is_uneven()) return synthesize_uneven(request, routes, judge);
  // An even alltoall loads all NICs alike as it is.
  const std::vector<Algorithm> seeds =
      request.kind == CollectiveKind::alltoall ? std::vector<Algorithm>() : seeds_for(request, routes);
  const double bound = seeds.empty() ? 0 : least_seconds(request, routes);
  std::optional<Synthesised> seed = best_seed(request, routes, judge, seeds, bound);
  if (!seed || !leaves_nothing_to_gain(seed->seconds, bound, routes))
    return search(request, routes, judge, std::move(seed));
  Synthesis synthesis{*std::move(seed), "", 0, false};
  synthesis.built_in = synthesis.best.name;
  synthesis.built_in_seconds = synthesis.best.seconds;
  return synthesis;
}

}  // namespace collc
