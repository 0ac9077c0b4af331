// A workload on a network, with its what-ifs. The commands and the Python package share it.
#pragma once

#include "sim/workload/analysis.h"
#include "tools/cli/choice/group_choices.h"
#include "tools/cli/network/chosen_network.h"

namespace collc::cli {

class WorkloadStudy {
 public:
  struct WhatIf {
    int ranks_per_node = 0;
    bool is_round_robin = false;
    std::vector<int> order{};  ///< the ranks, as they take the network's places
    std::vector<std::pair<std::string, std::string>> failed_links{};
    std::optional<bool> has_model{};  ///< by default as it was recorded, or else if the network has a name
    WorkloadOptions run{};
  };
  struct Result {
    std::unique_ptr<CallModels> models;
    WorkloadTimes times;
  };

  /// Throws UsageError.
  WorkloadStudy(Workload workload, ChosenNetwork& network, WhatIf what_if);
  WorkloadStudy(const WorkloadStudy&) = delete;
  WorkloadStudy& operator=(const WorkloadStudy&) = delete;

  const Workload& workload() const { return workload_; }
  const Routes& routes() const { return *routes_; }
  GroupChoices& choices() { return *choices_; }
  const GroupChoices& choices() const { return *choices_; }
  bool has_nccl() const { return has_nccl_; }
  bool has_model() const { return has_model_; }

  /// `schedules` is as COLLC_SCHEDULES, and may be empty. Throws ScheduleError if it cannot finish.
  Result simulate(const std::string& schedules);
  double seconds_with_free_calls() const;

 private:
  void place_ranks(ChosenNetwork& network);
  std::optional<std::vector<Seat>> recorded_seats(const Routes& usual) const;

  Workload workload_;
  WhatIf what_if_;
  bool has_nccl_;
  bool has_model_;
  std::unique_ptr<const Routes> routes_;
  std::unique_ptr<GroupChoices> choices_;
};

}  // namespace collc::cli
