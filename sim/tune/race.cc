#include "sim/tune/race.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <set>

#include "compiler/support/text.h"

namespace collc {
namespace {

/// Threads. It is the same on every machine, so that the result is too.
constexpr std::size_t kAtOnce = 3;
/// Of all candidates whose plans are kept. Any others are compiled again when they are needed.
constexpr std::int64_t kMostKeptSteps = 8 << 20;

/// Simulating is slow, most of all for poor schedules at large sizes. So each has a floor under its time,
/// from its rounds, its busiest link and its time at a smaller size, and is simulated only where that leaves
/// it a chance.
class Race {
 public:
  Race(const RaceOptions& options, const Routes& routes, const std::vector<std::int64_t>& sizes)
      : options_(options), routes_(routes), sizes_(sizes) {}

  void admit(const std::vector<Entrant>& entrants) {
    first_entrant_ = entrants.data();
    std::vector<std::future<Candidate>> compiled;
    for (std::size_t i = 0; i < entrants.size(); ++i) {
      while (compiled.size() < std::min(i + kAtOnce, entrants.size()))
        compiled.push_back(std::async(launch(), &Race::prepare, this, std::cref(entrants[compiled.size()])));
      announce(fmt::format("compiling {}", printable(entrants[i].name)));
      admit(entrants[i], compiled[i]);
    }
  }

  /// In a near tie the schedule with fewer lanes wins,
  /// since real networks punish flows that cross more than ours do. So those come first.
  std::vector<Curve> curves() {
    std::ranges::stable_sort(candidates_, {}, &Candidate::lanes);
    // A boundary is drawn from a winner's times on either side of it.
    std::vector<std::vector<Candidate*>> beside_a_win(sizes_.size());
    for (std::size_t size = 0; size < sizes_.size(); ++size) {
      announce(fmt::format("timing size {} of {}", size + 1, sizes_.size()));
      const double best = find_best(size);
      for (Candidate& candidate : candidates_) {
        if (candidate.curve.seconds[size] > best * (1 + kRaceMargin) ||
            (options_.is_quick && candidate.curve.is_floor[size]))
          continue;
        for (const std::size_t beside : {size - 1, size + 1}) {
          if (beside < sizes_.size() && std::ranges::count(beside_a_win[beside], &candidate) == 0)
            beside_a_win[beside].push_back(&candidate);
        }
      }
    }
    for (std::size_t size = 0; size < sizes_.size(); ++size) simulate(beside_a_win[size], size);
    std::vector<Curve> curves;
    curves.reserve(candidates_.size());
    for (Candidate& candidate : candidates_) curves.push_back(std::move(candidate.curve));
    return curves;
  }

 private:
  struct Candidate {
    const Entrant* entrant;
    int lanes;
    std::int64_t steps;
    Curve curve;  ///< floors, until they are simulated
    bool is_crowded;
    std::uint64_t hash;
    bool same_bits;
    std::shared_ptr<const SizeTimer> timer;
    std::int64_t last_use = 0;
  };

  std::launch launch() const {
    return options_.is_quick ? std::launch::deferred : std::launch::async | std::launch::deferred;
  }

  void announce(std::string_view stage) const {
    if (options_.on_stage) options_.on_stage(stage);
  }

  void admit(const Entrant& entrant, std::future<Candidate>& compiled) {
    const auto leave_out = [&](std::string_view reason) {
      if (!entrant.is_made_up && options_.on_left_out)
        options_.on_left_out(fmt::format("left out {}: {}", printable(entrant.name), reason));
    };
    try {
      Candidate candidate = compiled.get();
      if (!candidate.same_bits) return leave_out("its ranks add in different orders");
      if (!seen_.insert(candidate.hash).second) return;
      make_room_for(candidate);
      candidates_.push_back(std::move(candidate));
    } catch (const UnmetRequirement& unmet) {
      leave_out(unmet.reason);
    } catch (const ScheduleError&) {
      if (!entrant.is_made_up) throw;
    }
  }

  /// Any thread may call this.
  Candidate prepare(const Entrant& entrant) {
    const VerifiedSchedule verified = entrant.make();
    const Summary& summary = verified.report.summary;
    // Were `Curve` left out before its braces, GCC 12 would destroy it twice if a later member throws.
    Candidate candidate{&entrant,
                        summary.most_lanes,
                        verified.schedule.step_count(),
                        Curve{entrant.name, {}, std::vector<bool>(sizes_.size(), true)},
                        false,
                        hash_of(verified.schedule),
                        summary.same_bits,
                        std::make_shared<const SizeTimer>(verified, routes_, options_.skipping)};
    for (const std::int64_t size : sizes_)
      candidate.curve.seconds.push_back(candidate.timer->least_seconds(size));
    candidate.is_crowded = candidate.timer->is_crowded();
    return candidate;
  }

  void make_room_for(const Candidate& candidate) {
    while (kept_steps_ > 0 && kept_steps_ + candidate.steps > kMostKeptSteps) {
      Candidate& oldest = *std::ranges::min_element(
          candidates_, {}, [](const Candidate& each) { return std::pair(!each.timer, each.last_use); });
      oldest.timer.reset();
      kept_steps_ -= oldest.steps;
    }
    kept_steps_ += candidate.steps;
  }

  double find_best(std::size_t size) {
    std::vector<Candidate*> by_floor;
    by_floor.reserve(candidates_.size());
    for (Candidate& candidate : candidates_) by_floor.push_back(&candidate);
    std::ranges::stable_sort(by_floor, {},
                             [&](const Candidate* candidate) { return candidate->curve.seconds[size]; });
    if (options_.is_quick)
      std::stable_partition(by_floor.begin(), by_floor.end(),
                            [&](const Candidate* each) { return each->entrant == first_entrant_; });
    const double reach = options_.is_quick ? 1 / (1 + kQuickRaceSlack) : 1 + kRaceMargin;
    double best = kUnlimited;
    const auto has_chance = [&](auto next) {
      return next != by_floor.end() && (*next)->curve.seconds[size] <= best * reach;
    };
    for (auto next = by_floor.begin(); has_chance(next);) {
      std::vector<Candidate*> batch;
      while (batch.size() < (options_.is_quick ? 1 : kAtOnce) && has_chance(next)) batch.push_back(*next++);
      simulate(batch, size);
      for (const Candidate* candidate : batch) best = std::min(best, candidate->curve.seconds[size]);
    }
    return best;
  }

  bool is_spared(const Candidate& candidate, std::size_t size) const {
    constexpr double kTie = 1.001;
    return candidate.is_crowded && options_.time_to_beat &&
           candidate.curve.seconds[size] * kTie >= options_.time_to_beat();
  }

  void simulate(const std::vector<Candidate*>& batch, std::size_t size) {
    std::vector<std::pair<Candidate*, std::future<double>>> running;
    for (Candidate* candidate : batch) {
      if (!candidate->curve.is_floor[size] || is_spared(*candidate, size)) continue;
      if (!candidate->timer) {
        make_room_for(*candidate);
        candidate->timer = prepare(*candidate->entrant).timer;
      }
      candidate->last_use = ++uses_;
      running.emplace_back(candidate,
                           std::async(launch(), &SizeTimer::seconds, candidate->timer, sizes_[size]));
    }
    for (auto& [candidate, seconds] : running) record(*candidate, size, seconds.get());
  }

  static void record(Candidate& candidate, std::size_t size, double time) {
    std::vector<double>& seconds = candidate.curve.seconds;
    candidate.curve.is_floor[size] = false;
    seconds[size] = time;
    for (std::size_t larger = size + 1; larger < seconds.size() && candidate.curve.is_floor[larger]; ++larger)
      seconds[larger] = std::max(seconds[larger], time);
  }

  const RaceOptions& options_;
  const Routes& routes_;
  const std::vector<std::int64_t>& sizes_;
  const Entrant* first_entrant_ = nullptr;
  std::vector<Candidate> candidates_;
  std::set<std::uint64_t> seen_;
  std::int64_t kept_steps_ = 0;
  std::int64_t uses_ = 0;
};

}  // namespace

std::vector<Curve> race(const std::vector<Entrant>& entrants, const Routes& routes,
                        const std::vector<std::int64_t>& sizes, const RaceOptions& options) {
  Race race(options, routes, sizes);
  race.admit(entrants);
  return race.curves();
}

}  // namespace collc
