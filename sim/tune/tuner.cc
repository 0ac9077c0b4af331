#include "sim/tune/tuner.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "compiler/support/text.h"
#include "sim/tune/curves.h"

namespace collc {
namespace {

constexpr double kMargin = 0.02;  // a smaller gain is within the model's own error

/// Simulating is slow, most of all for poor schedules at large sizes. So each first gets a floor under its
/// times, and is simulated only where that leaves it a chance.
class Search {
 public:
  Search(const CompileOptions& options, Routes& routes, const std::vector<std::int64_t>& sizes)
      : options_(options), quiet_(options), routes_(routes), sizes_(sizes), best_(sizes.size(), kUnlimited) {
    quiet_.on_stage = quiet_.on_print = nullptr;
  }

  /// A value that we made up may well be wrong, but a given program must not be.
  void admit(const Algorithm& algorithm, bool is_made_up) {
    announce(fmt::format("compiling {}", printable(algorithm.spelling())));
    const auto leave_out = [&](std::string_view reason) {
      if (!is_made_up && options_.on_print)
        options_.on_print(fmt::format("left out {}: {}", printable(algorithm.spelling()), reason));
    };
    try {
      const VerifiedSchedule verified = compile(algorithm, quiet_);
      if (!verified.report.summary.same_bits) return leave_out("its ranks add in different orders");
      if (!seen_.insert(hash_of(verified.schedule)).second) return;
      const SizeTimer timer(verified, routes_);
      Candidate candidate{algorithm, verified.report.summary.most_lanes, {algorithm.spelling(), {}}};
      for (const std::int64_t size : sizes_) candidate.curve.seconds.push_back(timer.least_seconds(size));
      candidates_.push_back(std::move(candidate));
    } catch (const UnmetRequirement& unmet) {
      leave_out(unmet.reason);
    } catch (const ScheduleError&) {
      if (!is_made_up) throw;
    }
  }

  /// In a near tie the schedule with fewer lanes wins,
  /// since real networks punish flows that cross more than ours do. So those come first.
  std::vector<Curve> curves() {
    std::ranges::stable_sort(candidates_, {}, &Candidate::lanes);
    std::vector<Candidate*> by_promise;
    for (Candidate& candidate : candidates_) by_promise.push_back(&candidate);
    std::ranges::stable_sort(by_promise, {}, [](const Candidate* c) { return c->curve.seconds.back(); });
    for (std::size_t i = 0; i < by_promise.size(); ++i) {
      announce(
          fmt::format("timing {} of {}: {}", i + 1, by_promise.size(), printable(by_promise[i]->curve.name)));
      simulate(*by_promise[i]);
    }
    std::vector<Curve> curves;
    for (Candidate& candidate : candidates_) curves.push_back(std::move(candidate.curve));
    return curves;
  }

 private:
  struct Candidate {
    Algorithm algorithm;
    int lanes;
    Curve curve;  ///< floors, until they are simulated
  };

  void announce(std::string_view stage) const {
    if (options_.on_stage) options_.on_stage(stage);
  }

  void simulate(Candidate& candidate) {
    // Compiled again, since all candidates' plans would not fit in memory at many ranks.
    SizeTimer timer(compile(candidate.algorithm, quiet_), routes_);
    std::vector<double>& seconds = candidate.curve.seconds;
    const auto has_chance = [&](std::size_t i) {
      return i < sizes_.size() && seconds[i] <= best_[i] * (1 + kMargin);
    };
    for (std::size_t i = 0; i < sizes_.size(); ++i) {
      // A boundary is drawn from a winner's times on either side of it.
      if (!has_chance(i) && !has_chance(i + 1) && (i == 0 || !has_chance(i - 1))) continue;
      seconds[i] = timer.estimate(sizes_[i]);
      best_[i] = std::min(best_[i], seconds[i]);
    }
  }

  const CompileOptions& options_;
  CompileOptions quiet_;
  Routes& routes_;
  const std::vector<std::int64_t>& sizes_;
  std::vector<double> best_;
  std::vector<Candidate> candidates_;
  std::set<std::uint64_t> seen_;
};

}  // namespace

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

std::vector<TuningTable::Choice> tune(const std::vector<Algorithm>& algorithms, const CompileOptions& options,
                                      Routes& routes, const std::vector<std::int64_t>& sizes) {
  Search search(options, routes, sizes);
  for (const Algorithm& algorithm : algorithms) search.admit(algorithm, false);
  for (const Algorithm& algorithm : algorithms) {
    const std::vector<Algorithm> variants = variants_of(algorithm);
    for (const Algorithm& variant : std::span(variants).subspan(1)) search.admit(variant, true);
  }
  const std::vector<Curve> curves = search.curves();
  std::vector<TuningTable::Choice> choices;
  for (const Winner& winner : curves.empty() ? std::vector<Winner>() : find_winners(curves, sizes, kMargin)) {
    choices.push_back({algorithms[0].kind(), winner.min_bytes, winner.max_bytes, curves[winner.curve].name});
  }
  return choices;
}

}  // namespace collc
