#include "runtime/api/group.h"

#include <fmt/core.h>

#include "runtime/core/environment.h"
#include "runtime/core/team_bootstrap.h"

namespace collc::detail {

TeamOptions team_options(Consensus& ranks, const CommunicatorOptions& options) {
  return collc::team_options(ranks, options.transport,
                             options.timeout ? std::optional(options.timeout->count()) : std::nullopt,
                             options.schedules);
}

Group::~Group() {
  try {
    team_->finish_streamed_calls();
  } catch (const std::exception&) {
    // The team's end fails them, which frees their streams.
  }
}

Group& Group::of(const Communicator& communicator) {
  if (!communicator.group_) throw UsageError("this collc::Communicator has been moved from");
  return *communicator.group_;
}

const BlockLayout* Group::layout_of(const collc::Counts* counts) {
  if (counts != nullptr && !counts->state_) throw UsageError("these collc::Counts have been moved from");
  return counts != nullptr ? counts->state_.get() : nullptr;
}

const LoadedSchedule& Group::state_of(const collc::LoadedSchedule& schedule) const {
  if (!schedule.state_ || schedule.state_->owner.lock().get() != this)
    throw UsageError("this communicator did not load that schedule");
  return *schedule.state_;
}

collc::LoadedSchedule Group::load(std::string_view name,
                                  const std::function<Schedule(const CompileOptions&)>& make, int root) {
  TeamBootstrap bootstrap(*team_);
  Consensus ranks(bootstrap);
  collc::LoadedSchedule loaded;
  for (const Placement placement : {Placement::out_of_place, Placement::in_place}) {
    RankSchedule own;
    ranks.require_same_result("the schedule", [&] {
      // Where ranks may differ in placement, one schedule must serve both.
      const bool serves_both =
          loaded.state_ && CollectiveForm{loaded.state_->collective.kind()}.placements_may_differ();
      own = team_->load(fmt::format("{} {}", root, name), [&] {
        CompileOptions options = team_->membership().compile_options();
        options.root = root;
        options.placement = serves_both ? Placement::out_of_place : placement;
        return make(options);
      });
      return fmt::format("one with the hash {:016x}", own.hash);
    });
    if (!loaded.state_)
      loaded.state_ = std::make_shared<LoadedSchedule>(LoadedSchedule{weak_from_this(), own.collective()});
    loaded.state_->plans[static_cast<int>(placement)] = team_->bind(own, placement);
  }
  return loaded;
}

}  // namespace collc::detail
