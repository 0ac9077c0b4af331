// Predicts one launch of an MSCCL++ plan, on the links and the GPUs that time our own schedules and NCCL's.
#pragma once

#include "compiler/mscclpp/plan.h"
#include "sim/timing/timing.h"

namespace collc::mscclpp {

/// The plan must be sound, and the ranks of the routes GPUs. `bytes` is of the larger buffer.
Prediction predict(const ExecutionPlan& plan, const Routes& routes, double bytes, Tracer* tracer = nullptr);

/// Where the network lacks what the plan needs, and what is timed in its place.
std::vector<std::string> mismatches(const ExecutionPlan& plan, const Routes& routes);

}  // namespace collc::mscclpp
