#pragma once

#include "compiler/language/dataflow.h"
#include "compiler/schedule/schedule.h"

namespace collc {

/// Derives lanes, fused steps, buffers and dependencies. The caller names the schedule.
Schedule lower(const Dataflow& flow, Placement placement);

/// Cuts every chunk in `instances` parts, and runs the whole algorithm on each part, on channels of its own.
Dataflow replicate(Dataflow flow, int instances);

}  // namespace collc
