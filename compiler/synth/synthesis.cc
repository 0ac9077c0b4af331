#include "compiler/synth/synthesis.h"

#include <fmt/core.h>

#include "compiler/support/text.h"
#include "compiler/synth/design_search.h"
#include "compiler/synth/design_trials.h"
#include "compiler/synth/program_text.h"

namespace collc {

Synthesis synthesize(const SynthesisRequest& request, const Routes& routes, const Judge& judge) {
  std::future<std::optional<TimedAlgorithm>> racing;
  std::promise<double> designed;  // if the search throws, this goes first, and so ends the race
  const std::shared_future<double> to_beat = designed.get_future();
  const auto race_built_in = [&request, &routes, &judge, to_beat] {
    return judge.fastest_built_in(request, routes, 0, to_beat);
  };
  // If no thread can start, the race runs in `get`, by which time the design is known.
  racing = std::async(std::launch::async | std::launch::deferred, race_built_in);
  std::optional<Synthesised> best = best_design(request, routes, judge);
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
