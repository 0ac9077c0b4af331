#include "tools/collrun/measured_race.h"

#include <fmt/core.h>

#include <set>

#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "runtime/harness/stopwatch.h"
#include "runtime/kernels/kernels.h"

namespace collc::cli {
namespace {

class MeasuredRace {
 public:
  MeasuredRace(Job& job, const RaceOptions& options) : job_(job), team_(job.team()), options_(options) {}

  void admit(const Entrant& entrant) {
    const auto leave_out = [&](std::string_view reason) {
      if (!entrant.is_made_up && options_.on_left_out)
        options_.on_left_out(fmt::format("left out {}: {}", printable(entrant.name), reason));
    };
    try {
      RankSchedule schedule = team_.load(entrant.name, [&] {
        VerifiedSchedule verified = entrant.make();
        if (!verified.report.summary.same_bits) throw RoundsDifferently{};
        return std::move(verified.schedule);
      });
      if (seen_.insert(schedule.hash).second) runners_.push_back({std::move(schedule), {entrant.name, {}}});
    } catch (const RoundsDifferently&) {
      leave_out("its ranks add in different orders");
    } catch (const UnmetRequirement& unmet) {
      leave_out(unmet.reason);
    } catch (const ScheduleError&) {
      if (!entrant.is_made_up) throw;
    }
  }

  /// First each one briefly, unless it took longer for less than the best does now. Then the fastest few in
  /// turns.
  void run(std::int64_t size) {
    constexpr double kHopeless = 1.5;
    constexpr std::size_t kFinalists = 6;
    if (runners_.empty()) return;
    const Collective collective = runners_[0].schedule.collective();
    count_ = SizeTimer::count_for(collective, size);
    bytes_ = count_ * sizeof(float) * (collective.loop_chunks() / collective.block_chunks());
    const PageBuffer memory(2 * bytes_);
    std::memset(memory.data(), 0, memory.size());

    std::vector<Runner*> order;
    for (Runner& runner : runners_) {
      runner.curve.seconds.push_back(runner.curve.seconds.empty() ? 0 : runner.curve.seconds.back());
      order.push_back(&runner);
    }
    const auto sort = [&] {
      std::ranges::stable_sort(order, {}, [](const Runner* each) { return each->curve.seconds.back(); });
    };
    sort();
    double best = kUnlimited;
    for (Runner* runner : order) {
      if (runner->curve.seconds.back() > kHopeless * best) break;
      time({runner}, memory.data(), 3);
      best = std::min(best, runner->curve.seconds.back());
    }
    sort();
    const auto hopeless = std::ranges::find_if(
        order, [&](const Runner* each) { return each->curve.seconds.back() > kHopeless * best; });
    const auto others =
        std::min(hopeless, order.begin() + static_cast<std::ptrdiff_t>(std::min(kFinalists, order.size())));
    constexpr double kSecondsForEach = 0.1;
    const double slowest = time({order.begin(), others}, memory.data(),
                                static_cast<int>(std::clamp(kSecondsForEach / best, 3.0, 25.0)));
    // A machine's speed drifts, so a brief time from before must not outrank these.
    for (auto other = others; other != order.end(); ++other)
      (*other)->curve.seconds.back() = std::max((*other)->curve.seconds.back(), 1.1 * slowest);
  }

  std::vector<Curve> curves() && {
    std::vector<Curve> curves;
    curves.reserve(runners_.size());
    for (Runner& runner : runners_) curves.push_back(std::move(runner.curve));
    return curves;
  }

 private:
  struct RoundsDifferently : std::exception {};
  struct Runner {
    RankSchedule schedule;
    Curve curve;
  };

  /// Returns the longest time.
  double time(const std::vector<Runner*>& runners, std::byte* memory, int samples) {
    const Call call{memory, memory + bytes_, count_, DataType::float32};
    Comparison comparison{.candidates = {},
                          .input_bytes = bytes_,
                          .barrier = [&] { team_.barrier(); },
                          .bytes = bytes_,
                          .warmups = 1,
                          .samples = samples};
    for (const Runner* runner : runners) {
      const bool is_barrier = runner->schedule.header.kind == CollectiveKind::barrier;
      comparison.candidates.push_back(
          {[this,
            plan = team_.bind(runner->schedule, is_barrier ? Placement::in_place : Placement::out_of_place),
            own = is_barrier ? team_.barrier_call().call : call] { team_.run(*plan, own); },
           memory});
    }
    const std::vector<std::vector<double>> seconds = time_comparison(comparison, job_.ranks());
    double longest = 0;
    for (std::size_t i = 0; i < runners.size(); ++i)
      longest = std::max(longest, runners[i]->curve.seconds.back() = median(seconds[i]));
    return longest;
  }

  Job& job_;
  Team& team_;
  const RaceOptions& options_;
  std::vector<Runner> runners_;
  std::set<std::uint64_t> seen_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;  ///< of the larger buffer
};

}  // namespace

std::vector<Curve> measured_race(Job& job, const std::vector<Entrant>& entrants,
                                 const std::vector<std::int64_t>& sizes, const RaceOptions& options) {
  MeasuredRace race(job, options);
  for (const Entrant& entrant : entrants) {
    if (options.on_stage) options.on_stage(fmt::format("compiling {}", printable(entrant.name)));
    job.ranks().agree_on_success([&] { race.admit(entrant); });
  }
  for (const std::int64_t size : sizes) {
    if (options.on_stage) options.on_stage(fmt::format("timing {}", format_size(static_cast<double>(size))));
    race.run(size);
  }
  return std::move(race).curves();
}

}  // namespace collc::cli
