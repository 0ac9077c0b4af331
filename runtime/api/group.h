// What stands behind a Communicator and its requests.
#pragma once

#include <map>

#include "collc/communicator.h"
#include "runtime/core/team.h"

namespace collc::detail {

struct Counts : BlockLayout {
  using BlockLayout::BlockLayout;
};

struct LoadedSchedule {
  std::weak_ptr<Group> owner;
  Collective collective;
  std::array<std::shared_ptr<BoundPlan>, 2> plans{};  ///< by placement
};

class Group : public std::enable_shared_from_this<Group> {
 public:
  explicit Group(Team::Owner team) : team_(std::move(team)) {}
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();

  static Group& of(const Communicator& communicator);
  Team& team() { return *team_; }

  /// Null stays null. Throws UsageError if they have been moved from.
  static const BlockLayout* layout_of(const collc::Counts* counts);
  /// Checks the buffers, and returns `use(plan, call)`. Throws UsageError.
  template <class Use>
  auto with_loaded(const collc::LoadedSchedule& schedule, const CollectiveArgs& args, Use use) {
    const LoadedSchedule& loaded = state_of(schedule);
    const CheckedArgs checked(args, team_->rank(), loaded.collective);
    return use(*loaded.plans[static_cast<int>(checked.placement())], checked.call());
  }
  Request request_for(Task::Pointer task);

  /// Collective. `make` gives the schedule for a placement, and `name` tells it from others.
  collc::LoadedSchedule load(std::string_view name,
                             const std::function<Schedule(const CompileOptions&)>& make, int root);
  /// What was loaded from generated tables, by their address.
  std::map<const void*, collc::LoadedSchedule>& spelled() { return spelled_; }

 private:
  const LoadedSchedule& state_of(const collc::LoadedSchedule& schedule) const;

  Team::Owner team_;
  std::map<const void*, collc::LoadedSchedule> spelled_;
};

/// Collective. What the options leave empty comes from the environment.
TeamOptions team_options(Consensus& ranks, const CommunicatorOptions& options);

}  // namespace collc::detail
