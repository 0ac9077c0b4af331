// Decides whether a plan is right under every interleaving of its threads, in launch after launch.
#pragma once

#include "compiler/mscclpp/plan.h"
#include "compiler/verify/verify.h"

namespace collc::mscclpp {

/// Only the report's verdict, findings and root are filled in.
Report verify(const ExecutionPlan& plan);

/// Throws ScheduleError, with the findings as its message, unless the plan is sound.
void throw_if_unsound(const ExecutionPlan& plan, const Report& report);
/// It also fills in the root.
Report require_sound(ExecutionPlan& plan);

}  // namespace collc::mscclpp
