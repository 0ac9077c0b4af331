// Compiles and times designs for one request, keeps the best, and says when to stop.
#pragma once

#include "compiler/synth/synthesis.h"
#include "compiler/synth/timetable.h"

namespace collc {

class DesignTrials {
 public:
  /// What more chunks must gain, or twice the lanes.
  static constexpr double kWorthwhile = 1.015;
  static constexpr double kNearOptimalLoad = 1.02;
  /// The runtime's slots for so many connections fill its budget.
  static constexpr int kMostLanes = 384;

  /// The collective has one chunk a block. `optimum` is for blocks of one byte.
  DesignTrials(const SynthesisRequest& request, const Routes& routes, const Judge& judge,
               const Collective& collective, double block_bytes, double optimum);

  const SynthesisRequest& request() const { return request_; }
  int ranks() const { return collective_.ranks(); }
  double block_bytes() const { return block_bytes_; }
  double bandwidth_seconds() const { return optimum_ * block_bytes_; }
  double latency_seconds() const { return latency_seconds_; }
  Timetable timetable(const Design& design, const Pipelining& pipelining) const {
    return {design, collective_, resources_, pipelining};
  }

  /// A trial returns the design's time, which is unlimited if it does not fit.
  double try_pipelined(const Design& design, const Pipelining& pipelining);
  double try_merged(const Design& design);

  double best_seconds() const { return best_ ? best_->seconds : kUnlimited; }
  bool has_near_optimal_load() const { return best_load_ <= kNearOptimalLoad; }
  /// Whether the best will do, if a better one would cost much.
  bool is_acceptable() const;
  bool is_done() const;
  /// Whether the best is clearly short of the bound, and trials have been cheap.
  bool wants_more() const;
  /// The next trial sets a new allowance of work, by what it costs itself.
  void renew_allowance() { work_left_ = kUnlimited; }
  std::optional<Synthesised> take_best() { return std::move(best_); }

 private:
  double slice_bytes(int chunks) const;
  double try_flow(const Design& design, Dataflow flow, double load);
  bool replaces_best(double seconds, double load, int lanes) const;
  void count_work(const Dataflow& flow);

  const SynthesisRequest& request_;
  const Routes& routes_;
  const Judge& judge_;
  const Collective& collective_;
  double block_bytes_;
  double optimum_;
  double latency_seconds_;
  Resources resources_;
  /// In simulated messages. Limits on those, unlike limits on time, keep results repeatable.
  double work_left_ = kUnlimited;
  double work_done_ = 0;
  std::optional<Synthesised> best_;
  double best_load_ = kUnlimited;  ///< of its busiest link, over the optimum
};

/// "For dgx1 at 1 MiB: NAME."
std::string title_of(const SynthesisRequest& request, const Routes& routes, std::string_view name);

}  // namespace collc
