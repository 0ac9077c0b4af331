// A schedule as a plan for MSCCL++'s executor. Every message has a slot of its own in its receiver's scratch,
// so no block waits for room. Nothing but scratch is touched from afar or by a port, which keeps clear of the
// executor's assumptions about where users' buffers lie.
#pragma once

#include "compiler/mscclpp/plan.h"
#include "compiler/verify/verify.h"

namespace collc {

struct PlanOptions {
  /// By rank. Memory channels join the ranks of one, and port channels all others.
  std::vector<int> hosts;
  bool uses_packets = false;
  bool is_pipelined = true;  ///< where it can be: rounds overlap the steps of a deep schedule
};

/// For the schedule's first placement. It must be complete. Throws ScheduleError, with the reason.
mscclpp::ExecutionPlan to_plan(const Schedule& schedule, const PlanOptions& options);

struct ExportedPlan {
  std::string json;
  mscclpp::ExecutionPlan plan;  ///< as it was read back
  Report report;
};

/// That, written, read back and verified.
ExportedPlan export_plan(const Schedule& schedule, const PlanOptions& options);

}  // namespace collc
