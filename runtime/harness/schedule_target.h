#pragma once

#include "runtime/harness/sweep.h"

namespace collc::cli {

/// One schedule for each placement.
class ScheduleTarget : public BenchmarkTarget {
 public:
  ScheduleTarget(Job& job, std::string name, bool uneven)
      : job_(job), team_(job.team()), name_(std::move(name)), uneven_(uneven) {}

  /// Collective. Throws on all ranks unless they hold the same schedule, and it is for their number.
  void add(const RankSchedule& own, Placement placement);

  std::string name() const override { return name_; }
  Collective collective() const override { return collective_.value(); }
  bool is_uneven() const override { return uneven_; }
  bool reduces() const override { return reduces_; }
  std::vector<Placement> placements() const override;
  void run(const Call& call, Placement placement) override {
    team_.run(*plans_[static_cast<int>(placement)], call);
  }

 private:
  Job& job_;
  Team& team_;
  std::string name_;
  bool uneven_;
  bool reduces_ = false;
  std::optional<Collective> collective_;
  std::array<std::shared_ptr<BoundPlan>, 2> plans_;
};

}  // namespace collc::cli
