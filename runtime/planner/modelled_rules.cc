#include "runtime/planner/modelled_rules.h"

#include <fmt/core.h>

#include "compiler/lower/lower.h"
#include "compiler/synth/quick_design.h"
#include "compiler/synth/seeds.h"
#include "compiler/topology/levels.h"
#include "compiler/topology/lower_bound.h"
#include "sim/tune/tuner.h"

namespace collc {
namespace {

/// A race among whole schedules for more would take many seconds.
constexpr int kMostRanksOfARace = 64;
/// Each band but the last ends at one of these. Long calls take long to simulate, so theirs are narrow.
constexpr std::array<std::size_t, 6> kBandEnds{1 << 10, 32 << 10, 1 << 20, 4 << 20, 16 << 20, 64 << 20};
constexpr std::int64_t kLongCallBytes = 1 << 20;
/// Synthesis can take seconds, so it is only for long calls that it can make much faster.
constexpr double kLeastSynthesisGain = 1.2;

/// Of many ranks, a group of hosts from all over the network stands for all.
std::vector<Seat> seats_of_a_group(const NetworkModel& model, const JobLayout& layout) {
  std::vector<Seat> seats(std::min(layout.hosts(), kLargestGroup / 2));
  for (std::size_t i = 0; i < seats.size(); ++i)
    seats[i] = {model.seats[layout.nodes[i * layout.nodes.size() / seats.size()][0]].host, 0};
  return seats;
}

std::vector<std::int64_t> sizes_to_time(CollectiveKind kind, SizeSpan band, int ranks) {
  using enum CollectiveKind;
  if (kind == barrier) return {1};
  if (band.least == 0) return {4, 64, 256, 512, static_cast<std::int64_t>(band.most)};
  const auto first = static_cast<std::int64_t>(band.least) - 1;
  if (band.most == SIZE_MAX || (first >= kLongCallBytes && ranks > kLargestGroup)) return {first, 4 * first};
  std::vector<std::int64_t> sizes;
  for (std::int64_t size = first; std::cmp_less_equal(size, band.most); size *= 2) sizes.push_back(size);
  return sizes;
}

std::pair<bool, double> simulated_first(const ModelledRules::Time& time) {
  return {time.is_floor, time.seconds};
}

/// Adds as much of a win as lies in the band.
void add_win(std::vector<Rule>& rules, Rule rule, const Winner& winner, SizeSpan band) {
  rule.origin = Rule::Origin::model;
  rule.min_bytes = std::max(winner.min_bytes, static_cast<std::int64_t>(band.least));
  rule.max_bytes =
      std::min(winner.max_bytes, static_cast<std::int64_t>(std::min<std::size_t>(band.most, kAnySize)));
  if (rule.min_bytes <= rule.max_bytes) rules.push_back(std::move(rule));
}

/// What groups of leaders may run, from the most rounds to one.
std::vector<GroupAlgorithm> for_latency(CollectiveKind kind, int ranks) {
  using enum CollectiveKind;
  const auto in_radixes = [&](std::string_view name, std::string_view binary, std::string_view one_round) {
    std::vector<GroupAlgorithm> all{{kind, binary}};
    for (const int radix : {3, 4, 6}) {
      if (radix + 1 < ranks) all.emplace_back(kind, fmt::format("{}:radix={}", name, radix));
    }
    all.emplace_back(kind, one_round);
    return all;
  };
  if (kind == allreduce) return in_radixes("recursive_multiplying", "recursive_doubling", "one_shot");
  if (kind == allgather) return in_radixes("bruck", "bruck", "all_pairs");
  if (kind == reduce_scatter) return {{kind, "recursive_halving"}, {kind, "all_pairs"}};
  if (kind == broadcast || kind == reduce) return in_radixes("knomial", "binomial", "knomial:radix=ranks");
  if (kind == gather || kind == scatter) return {{kind, "binomial"}};
  return {};
}

/// The built-in rules have their like for long calls.
std::vector<GroupAlgorithm> for_bandwidth(CollectiveKind kind) {
  using enum CollectiveKind;
  if (kind == allreduce) return {{kind, "ring"}, {kind, "circulant"}};
  if (kind == allgather || kind == reduce_scatter) return {{kind, "ring"}};
  if (kind == broadcast || kind == reduce) return {{kind, "chain:pieces=1"}};
  if (kind == gather || kind == scatter) return {{kind, "linear"}};
  return {};
}

}  // namespace

ModelledRules::ModelledRules(const NetworkModel& model, const JobLayout& layout, WholeSchedule whole_schedule)
    : layout_(layout),
      whole_schedule_(std::move(whole_schedule)),
      times_one_group_(layout.ranks() > kMostRanksOfARace),
      routes_(*model.network, times_one_group_ ? seats_of_a_group(model, layout) : model.seats) {}

bool ModelledRules::has_a_say() const {
  const std::vector<int>& nodes = routes_.nodes();
  return std::ranges::count(nodes, nodes[0]) < std::ssize(nodes) ||
         (nodes.size() > 1 && !routes_.network().shared_memory_is_free() && !layout_.is_oversubscribed);
}

SizeSpan ModelledRules::band_of(std::size_t bytes) {
  const auto* end = std::ranges::lower_bound(kBandEnds, bytes);
  return {end == kBandEnds.begin() ? 0 : end[-1] + 1, end == kBandEnds.end() ? SIZE_MAX : *end};
}

std::vector<ModelledRules::Candidate> ModelledRules::whole_candidates(const ChoiceTable& table,
                                                                      CollectiveKind kind,
                                                                      const Band& band) const {
  std::vector<Candidate> candidates;
  const auto add = [&](const Rule& rule) {
    if (std::ranges::count(candidates, rule.name, &Candidate::name) == 0)
      candidates.push_back({rule.name, [this, rule] { return whole_schedule_(rule); }, rule});
  };
  for (const std::int64_t size : band.sizes) {
    add(table[*std::ranges::find_if(table.ranked(kind), [&](std::size_t row) {
      return table[row].origin == Rule::Origin::built_in && table[row].fits({kind}, size);
    })]);
  }
  for (const Algorithm& algorithm :
       with_variants(built_ins_to_try(kind, routes_.ranks()), routes_, few_variants_of))
    add({kind, 0, kAnySize, algorithm.spelling(), algorithm});
  const CompileOptions options{
      .ranks = routes_.ranks(), .nodes = routes_.hosts(), .groupings = groupings_of(routes_)};
  for (const Algorithm& seed : seeds_for({kind, band.sizes.back(), options}, routes_))
    add({kind, 0, kAnySize, seed.spelling(), seed});
  return candidates;
}

std::vector<ModelledRules::Candidate> ModelledRules::group_candidates(CollectiveKind kind) const {
  using enum CollectiveKind;
  const CollectiveKind group_kind = kind == barrier ? allreduce : kind;
  const auto on_a_group = [&](const GroupAlgorithm& algorithm) {
    return [name = algorithm.name, ranks = routes_.ranks()] {
      return compile_unverified(built_in_algorithm(name), {.ranks = ranks});
    };
  };
  std::vector<Candidate> candidates;
  for (const GroupAlgorithm& algorithm : for_bandwidth(group_kind))
    candidates.push_back({algorithm.name, on_a_group(algorithm), std::nullopt});
  for (const GroupAlgorithm& algorithm : for_latency(group_kind, routes_.ranks())) {
    const Rule rule = rule_in_levels(kind, kAnySize, algorithm);
    candidates.push_back({rule.name, on_a_group(algorithm), rule});
  }
  return candidates;
}

std::vector<Rule> ModelledRules::race_built_ins(const std::vector<Candidate>& candidates, Band& band) const {
  std::vector<Entrant> entrants;
  entrants.reserve(candidates.size());
  for (const Candidate& candidate : candidates)
    entrants.push_back({candidate.name, [&] { return require_sound(candidate.make()); }, true});
  std::vector<Curve> curves = race(entrants, routes_, band.sizes, {.is_quick = true});
  band.times.resize(band.sizes.size());
  for (std::size_t size = 0; size < band.sizes.size(); ++size) {
    for (Curve& curve : curves) {
      band.times[size].push_back({curve.name, curve.seconds[size], curve.is_floor[size]});
      if (curve.is_floor[size]) curve.seconds[size] *= 2;  // only what was simulated may win
    }
  }
  std::vector<Rule> rules;
  for (const Winner& winner :
       curves.empty() ? std::vector<Winner>() : find_winners(curves, band.sizes, kRaceMargin)) {
    if (const auto& rule = std::ranges::find(candidates, curves[winner.curve].name, &Candidate::name)->rule)
      add_win(rules, *rule, winner, band.span);
  }
  return rules;
}

std::vector<Rule> ModelledRules::race_synthesis(CollectiveKind kind, Band& band) const {
  if (routes_.ranks() > kLargestGroup || times_one_group_ || !is_nccl_collective(kind) ||
      routes_.network().is_regular() || band.sizes.front() < kLongCallBytes)
    return {};
  Curve built_in;
  for (const std::vector<Time>& times : band.times)
    built_in.seconds.push_back(std::ranges::min(times, {}, simulated_first).seconds);
  const Collective collective(kind, routes_.ranks(), 1);
  const double optimum = lower_bound(collective, SizeTimer::count_for(collective, band.sizes.back()),
                                     sizeof(float), routes_, BoundOf::schedules)
                             .bandwidth_seconds;
  if (optimum == 0 || optimum * kLeastSynthesisGain > built_in.seconds.back()) return {};

  Rule rule{.collective = kind, .name = fmt::format("synthesised {}", name_of(kind)), .only_even = true};
  rule.source = [this, kind, name = rule.name](const CompileOptions& options) {
    Schedule schedule = lower(lay_out_chunks(quick_design({kind, routes_.ranks(), 1, options.root}, routes_)),
                              options.placement);
    schedule.name = name;
    return schedule;
  };
  const SizeTimer timer(require_sound(whole_schedule_(rule)), routes_);
  if (timer.least_seconds(band.sizes.back()) * kLeastSynthesisGain > built_in.seconds.back()) return {};
  Curve synthesised;
  for (std::size_t size = 0; size < band.sizes.size(); ++size)
    band.times[size].push_back(
        {rule.name, synthesised.seconds.emplace_back(timer.seconds(band.sizes[size])), false});
  std::vector<Rule> rules;
  for (const Winner& winner : find_winners({built_in, synthesised}, band.sizes, kLeastSynthesisGain - 1)) {
    if (winner.curve == 1) add_win(rules, rule, winner, band.span);
  }
  return rules;
}

void ModelledRules::complete(ChoiceTable& table, CollectiveKind kind, std::size_t bytes) {
  const SizeSpan span = band_of(bytes);
  if (bands_.contains({kind, span.least})) return;
  Band band{span, sizes_to_time(kind, span, routes_.ranks())};
  std::vector<Rule> built_in =
      race_built_ins(times_one_group_ ? group_candidates(kind) : whole_candidates(table, kind, band), band);
  table.add(race_synthesis(kind, band));
  table.add(std::move(built_in));
  bands_.emplace(std::pair(kind, span.least), std::move(band));
}

std::vector<ModelledRules::Time> ModelledRules::times(CollectiveKind kind, std::size_t bytes) const {
  const Band& band = bands_.at({kind, band_of(bytes).least});
  const std::vector<std::int64_t>& sizes = band.sizes;
  const auto size = std::max(static_cast<std::int64_t>(bytes), sizes.front());
  const std::size_t above = std::lower_bound(sizes.begin(), sizes.end() - 1, size) - sizes.begin();
  std::vector<Time> times = band.times[above];
  for (std::size_t i = 0; above > 0 && size != sizes[above] && i < times.size(); ++i) {
    const Time& below = band.times[above - 1][i];
    const double share =
        static_cast<double>(size - sizes[above - 1]) / static_cast<double>(sizes[above] - sizes[above - 1]);
    times[i].seconds = std::lerp(below.seconds, times[i].seconds, share);
    times[i].is_floor |= below.is_floor;
  }
  std::ranges::stable_sort(times, {}, simulated_first);
  return times;
}

}  // namespace collc
