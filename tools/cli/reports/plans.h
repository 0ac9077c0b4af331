// MSCCL++ plans, for the commands and the Python package.
#pragma once

#include "compiler/cli/program.h"
#include "compiler/cli/schedule_options.h"
#include "compiler/export/mscclpp_plan.h"
#include "compiler/synth/synthesis.h"
#include "sim/timing/timing.h"

namespace collc::cli {

inline constexpr std::string_view kPlanTarget = "mscclpp";

/// In any letter case, and also as "msccl++".
bool is_plan_target(std::string_view name);

/// It is taken for the collective, root and placement given, whatever it says. Nothing is verified.
mscclpp::ExecutionPlan load_plan(const std::string& path, const ScheduleOptions& options);

struct CheckedPlan {
  static CheckedPlan of(const std::string& spelling, const std::function<mscclpp::ExecutionPlan()>& load);

  std::string text() const;
  Json json() const;

  std::string spelling;
  std::optional<mscclpp::ExecutionPlan> plan{};  ///< none if it could not be read
  Report report{};
};

/// Why the executor would refuse a larger buffer of that size, if it would.
std::optional<std::string> reason_to_refuse(const mscclpp::ExecutionPlan& plan, std::int64_t bytes);

/// For `PlanOptions`. `routes` may be null, and `ranks_per_node` 0; if both are, it assumes hosts, and says
/// so.
std::vector<int> hosts_for_plan(int ranks, const Routes* routes, int ranks_per_node, bool is_round_robin,
                                const Listener& note);
/// Where no protocol is given: as the schedule says, or for short messages. Throws UsageError for LL128.
bool uses_packets(const Schedule& schedule, std::string_view protocol, std::optional<std::int64_t> size);

/// Makes the search keep to what can be exported for its size.
void keep_to_plans(SynthesisRequest& request, const Routes& routes, std::string_view protocol);

struct FastestPlan {
  PlanOptions options;
  GpuKernel kernel;
};
/// Gives the best schedule the number of instances with which its plan is fastest. All times become those of
/// plans.
FastestPlan settle_plan(Synthesis& synthesis, const SynthesisRequest& request, const Routes& routes,
                        std::string_view protocol);

}  // namespace collc::cli
