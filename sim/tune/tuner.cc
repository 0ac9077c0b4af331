#include "sim/tune/tuner.h"

#include <fmt/ranges.h>

#include "compiler/support/text.h"
#include "compiler/synth/ring_order.h"

namespace collc {
namespace {

bool lacks_an_order(const Algorithm& algorithm) {
  return !algorithm.parameters.contains("order") &&
         std::ranges::any_of(algorithm.program->parameters(), [](const Program::Parameter& parameter) {
           return parameter.name == "order" && parameter.fallback == "world";
         });
}

bool is_pipelined_chain(const Algorithm& algorithm) {
  return has_root(algorithm.kind()) && lacks_an_order(algorithm) &&
         !algorithm.parameters.contains("pieces") &&
         std::ranges::count(algorithm.program->parameters(), "pieces", &Program::Parameter::name) > 0;
}

}  // namespace

std::vector<Algorithm> variants_of(const Algorithm& algorithm) {
  constexpr std::size_t kMostVariants = 128;
  std::vector<Algorithm> variants{algorithm};
  for (const auto& [name, fallback] : algorithm.program->parameters()) {
    // A list, such as a ring's order, cannot be searched, nor can a function.
    // Any other default that is no number is tried with numbers.
    if (algorithm.parameters.contains(name) || fallback == "world" || fallback.starts_with('[') ||
        algorithm.program->main().functions.contains(fallback))
      continue;
    const bool is_switch = fallback == "true" || fallback == "false";
    const std::vector<const char*> values =
        is_switch ? std::vector{"true", "false"} : std::vector{"1", "2", "3", "4", "8", "16"};
    for (const Algorithm& base : std::vector(variants)) {
      for (const char* value : values) {
        if (value != fallback && variants.size() < kMostVariants)
          variants.emplace_back(base).parameters[name] = value;
      }
    }
  }
  return variants;
}

std::vector<Algorithm> few_variants_of(const Algorithm& algorithm) {
  std::vector<Algorithm> variants{algorithm};
  for (const auto& [name, fallback] : algorithm.program->parameters()) {
    for (const char* value : {"1", "3", "4", "8", "ranks"}) {
      if (parse_integer(fallback) && value != fallback)
        variants.emplace_back(algorithm).parameters[name] = value;
    }
  }
  return variants;
}

std::vector<Algorithm> with_variants(const std::vector<Algorithm>& algorithms, const Routes& routes,
                                     std::vector<Algorithm> (*vary)(const Algorithm&)) {
  std::vector<Algorithm> all = algorithms;
  for (const Algorithm& algorithm : algorithms) {
    const std::vector<Algorithm> variants = vary(algorithm);
    all.insert(all.end(), variants.begin() + 1, variants.end());
    // A GPU's slices are too long to fill a chain of all ranks.
    if (!routes.network().gpu || !is_pipelined_chain(algorithm)) continue;
    for (const char* pieces : {"64", "256"}) all.emplace_back(algorithm).parameters["pieces"] = pieces;
  }
  const bool is_in_order = routes.network().is_regular() && std::ranges::is_sorted(routes.nodes());
  if (is_in_order || std::ranges::none_of(algorithms, lacks_an_order)) return all;
  const std::vector<int> order = good_ring_order(routes);
  for (const Algorithm& algorithm : std::vector(all)) {
    if (lacks_an_order(algorithm) && !std::ranges::is_sorted(order))
      all.emplace_back(algorithm).parameters["order"] = fmt::format("[{}]", fmt::join(order, ","));
  }
  return all;
}

std::vector<Entrant> entrants_of(const std::vector<Algorithm>& algorithms, const CompileOptions& options,
                                 const Routes& routes) {
  std::vector<Entrant> entrants;
  for (const Algorithm& algorithm : with_variants(algorithms, routes))
    entrants.push_back({algorithm.spelling(),
                        [algorithm, quiet = silent(options)] { return compile(algorithm, quiet); },
                        entrants.size() >= algorithms.size()});
  return entrants;
}

std::vector<TuningTable::Choice> choices_from(CollectiveKind kind, const std::vector<Curve>& curves,
                                              const std::vector<std::int64_t>& sizes) {
  std::vector<TuningTable::Choice> choices;
  for (const Winner& winner :
       curves.empty() ? std::vector<Winner>() : find_winners(curves, sizes, kRaceMargin))
    choices.push_back({kind, winner.min_bytes, winner.max_bytes, curves[winner.curve].name});
  return choices;
}

std::vector<TuningTable::Choice> tune(CollectiveKind kind, const std::vector<Entrant>& entrants,
                                      const Routes& routes, const std::vector<std::int64_t>& sizes,
                                      const RaceOptions& options) {
  return choices_from(kind, race(entrants, routes, sizes, options), sizes);
}

}  // namespace collc
