// The runtime's own choice for each call of a workload. Groups that lie alike in the network share a planner.
#pragma once

#include "runtime/planner/folder_use.h"
#include "runtime/planner/planner.h"
#include "sim/nccl/library.h"
#include "sim/workload/call_models.h"

namespace collc::cli {

class GroupChoices {
 public:
  /// With `has_model`, the network is as COLLC_NETWORK. The workload and the routes must outlive it.
  GroupChoices(const Workload& workload, const Routes& routes, bool has_model);

  /// In place of the built-in choice.
  void use_nccl() { nccl_.emplace(routes_); }
  /// As COLLC_SCHEDULES, for the choices from now on. It may be empty.
  void use_folder(const std::string& folder);
  CallModels::Choice choose(const Workload::Call& call);
  /// As the job would give it, after the choices so far.
  std::optional<std::string> warning_of_folder() const;

  /// Groups that have the same number get the same choices.
  std::size_t likeness_of(int group);
  JobLayout layout_of(int group) const;
  NetworkModel model_of(int group) const { return world_.subset(workload_.groups[group].members); }

 private:
  struct Chosen {
    std::shared_ptr<const Plan> plan;
    std::shared_ptr<const VerifiedSchedule> verified{};
  };
  struct Planning {
    std::unique_ptr<Planner> planner;
    std::map<std::tuple<std::size_t, int, Placement, bool>, Chosen> chosen{};
  };
  struct Likeness {
    int group;
    Planning built_in{};  ///< it outlasts folders, since a model's races take long
    Planning of_users{};
  };

  std::unique_ptr<Planner> make_planner(int group, ScheduleFolder::Pointer folder) const;
  static std::optional<CallModels::Choice> choose_by(Planning& planning, const Workload::Call& call,
                                                     bool only_users);

  const Workload& workload_;
  const Routes& routes_;
  NetworkModel world_;
  bool has_model_;
  bool is_far_;
  std::optional<nccl::Library> nccl_;
  ScheduleFolder::Pointer folder_;
  std::map<int, std::size_t> likeness_of_groups_;
  std::map<std::uint64_t, std::size_t> likeness_of_hashes_;
  std::vector<Likeness> likenesses_;
};

}  // namespace collc::cli
