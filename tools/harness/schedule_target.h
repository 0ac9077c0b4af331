#pragma once

#include "compiler/verify/verify.h"
#include "tools/harness/sweep.h"

namespace collc::cli {

/// One schedule for each placement.
class ScheduleTarget : public BenchmarkTarget {
 public:
  ScheduleTarget(Job& job, std::string name) : job_(job), session_(job.session()), name_(std::move(name)) {}

  /// Collective. Throws on all ranks unless they hold the same schedule, and it is for their number.
  void add(const VerifiedSchedule& verified, Placement placement);

  std::string name() const override { return name_; }
  Collective collective() const override { return collective_.value(); }
  std::vector<Placement> placements() const override;
  void run(const Call& call, Placement placement) override {
    session_.run(*routines_[static_cast<int>(placement)], call);
  }

 private:
  Job& job_;
  Session& session_;
  std::string name_;
  std::optional<Collective> collective_;
  std::array<std::unique_ptr<BoundPlan>, 2> routines_;
};

}  // namespace collc::cli
