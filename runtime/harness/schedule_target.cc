#include "runtime/harness/schedule_target.h"

#include <fmt/core.h>

#include "compiler/support/text.h"

namespace collc::cli {

void ScheduleTarget::add(const RankSchedule& own, Placement placement) {
  const Schedule& schedule = own.header;
  job_.ranks().require_same("the schedule", fmt::format("{} {} (hash {:016x})", in_quotes(schedule.name),
                                                        name_of(placement), own.hash));
  job_.ranks().agree_on_success([&] {
    if (uneven_) require_serves_uneven(schedule);
    if (own.ranks == team_.size()) return;
    throw UsageError(fmt::format("{} is a schedule for {}, but this job has {}; start it with `mpirun -n {}`",
                                 printable(name_), counted(own.ranks, "rank"), team_.size(), own.ranks));
  });
  plans_[static_cast<int>(placement)] = team_.bind(own, placement, uneven_);
  reduces_ = schedule.kind < CollectiveKind::declared ? collc::reduces(schedule.kind) : own.reduces;
  collective_ = own.collective();
}

std::vector<Placement> ScheduleTarget::placements() const {
  std::vector<Placement> placements;
  for (const Placement placement : {Placement::out_of_place, Placement::in_place}) {
    if (plans_[static_cast<int>(placement)]) placements.push_back(placement);
  }
  return placements;
}

}  // namespace collc::cli
