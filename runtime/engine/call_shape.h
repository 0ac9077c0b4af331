#pragma once

#include "compiler/schedule/schedule.h"
#include "runtime/engine/call.h"

namespace collc {

/// What a caller's two buffers say about a call.
struct CallShape {
  Call call;
  Placement placement;
};

/// Throws UsageError if the buffers differ in type, have the wrong sizes, or overlap but are not in place.
CallShape shape_call(const Collective& collective, int rank, Input input, Output output, ReduceOp op);

}  // namespace collc
