#include "sim/tuner.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "compiler/schedule/text.h"
#include "runtime/engine/pattern.h"
#include "sim/timing.h"

namespace collc {
namespace {

/// By now the pipeline is full, and each further slice takes as long as the last.
constexpr std::size_t kSteadySlices = 16;

}  // namespace

Curve time_sizes(const VerifiedSchedule& verified, Routes& routes, const std::vector<std::int64_t>& sizes,
                 bool extrapolates) {
  const Schedule& schedule = verified.schedule;
  const TimingModel model(schedule, verified.report.summary.buffering, schedule.placements()[0], routes);
  const auto seconds_for = [&](std::size_t count) { return model.predict(count, DataType::float32).seconds; };
  std::optional<std::pair<double, double>> steady;  // the times of kSteadySlices and of twice as many
  Curve curve{schedule.name, {}};
  for (const std::int64_t size : sizes) {
    const std::size_t count =
        std::max<std::size_t>(count_for_size(schedule.collective(), size, DataType::float32), 1);
    const Slicing slicing = model.slicing(count, DataType::float32);
    if (!extrapolates || slicing.even_slices <= 3 * static_cast<std::int64_t>(kSteadySlices)) {
      curve.seconds.push_back(seconds_for(count));
      continue;
    }
    const std::size_t unit =
        kSteadySlices * slicing.slice_bytes / sizeof(float) * schedule.collective().block_chunks();
    if (!steady) steady = {seconds_for(unit), seconds_for(2 * unit)};
    curve.seconds.push_back(steady->first + (steady->second - steady->first) *
                                                (static_cast<double>(count) / static_cast<double>(unit) - 1));
  }
  return curve;
}

std::vector<Algorithm> variants_of(const Algorithm& algorithm) {
  constexpr std::size_t kMostVariants = 128;
  std::vector<Algorithm> variants{algorithm};
  for (const auto& [name, fallback] : algorithm.program->parameters()) {
    // A list, such as a ring's order, cannot be searched.
    // Any other default that is no number is tried with numbers.
    if (algorithm.parameters.contains(name) || fallback == "world" || fallback.starts_with('[')) continue;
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

std::vector<Winner> find_winners(const std::vector<Curve>& curves, const std::vector<std::int64_t>& sizes,
                                 double margin) {
  std::vector<Winner> winners;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const auto seconds = [&](std::size_t curve, std::size_t size) { return curves[curve].seconds[size]; };
    const double least =
        std::ranges::min(curves, {}, [&](const Curve& curve) { return curve.seconds[i]; }).seconds[i];
    const auto is_good = [&](const Curve& curve) { return curve.seconds[i] <= least * (1 + margin); };
    const std::size_t next = std::ranges::find_if(curves, is_good) - curves.begin();
    if (!winners.empty() && winners.back().curve == next) continue;
    std::int64_t boundary = 0;
    if (!winners.empty()) {
      const double lead = std::max(0.0, seconds(next, i - 1) - seconds(winners.back().curve, i - 1));
      const double lag = std::max(1e-15, seconds(winners.back().curve, i) - seconds(next, i));
      boundary =
          sizes[i - 1] + 1 +
          static_cast<std::int64_t>(static_cast<double>(sizes[i] - sizes[i - 1] - 1) * lead / (lead + lag));
      winners.back().max_bytes = boundary - 1;
    }
    winners.push_back({next, boundary, kAnySize});
  }
  return winners;
}

std::vector<TuningTable::Choice> tune(const std::vector<Algorithm>& algorithms, const CompileOptions& options,
                                      Routes& routes, const std::vector<std::int64_t>& sizes) {
  constexpr double kMargin = 0.02;  // a smaller gain is within the model's own error
  std::vector<Algorithm> candidates = algorithms;
  for (const Algorithm& algorithm : algorithms) {
    const std::vector<Algorithm> variants = variants_of(algorithm);
    candidates.insert(candidates.end(), variants.begin() + 1, variants.end());
  }

  CompileOptions quiet = options;
  quiet.on_stage = quiet.on_print = nullptr;
  // In a near tie the schedule with fewer lanes wins,
  // since real networks punish flows that cross more than ours do.
  std::multimap<int, Curve> by_lanes;
  std::set<std::uint64_t> seen;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (options.on_stage)
      options.on_stage(
          fmt::format("{} of {}: {}", i + 1, candidates.size(), printable(candidates[i].spelling())));
    try {
      const VerifiedSchedule verified = compile(candidates[i], quiet);
      const bool is_new = seen.insert(hash_of(verified.schedule)).second;
      if (is_new && verified.report.summary.same_bits)
        by_lanes.emplace(verified.report.summary.most_lanes, time_sizes(verified, routes, sizes, true));
      if (!verified.report.summary.same_bits && i < algorithms.size() && options.on_print) {
        options.on_print(fmt::format("left out {}: its ranks add in different orders",
                                     printable(candidates[i].spelling())));
      }
    } catch (const UnmetRequirement&) {
      if (i < algorithms.size() && options.on_print) {
        options.on_print(
            fmt::format("left out {}: its `require` fails here", printable(candidates[i].spelling())));
      }
    } catch (const ScheduleError&) {
      // A value that we made up may well be wrong, but the user's program must not be.
      if (i < algorithms.size()) throw;
    }
  }

  std::vector<Curve> curves;
  for (auto& [lanes, curve] : by_lanes) curves.push_back(std::move(curve));
  std::vector<TuningTable::Choice> choices;
  for (const Winner& winner : curves.empty() ? std::vector<Winner>() : find_winners(curves, sizes, kMargin)) {
    choices.push_back({algorithms[0].kind(), winner.min_bytes, winner.max_bytes, curves[winner.curve].name});
  }
  return choices;
}

}  // namespace collc
