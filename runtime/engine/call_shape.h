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
/// The operator must outlive the call.
CallShape shape_call(const Collective& collective, int rank, Input input, Output output, const Operator& op);

/// Makes the error for a call's bad arguments.
struct Refusal {
  UsageError operator()(const std::string& complaint) const;

  std::string_view collective;
  int rank;
};

/// A call with all but its counts. With a user's function, the buffers' counts become those of its elements.
Call typed_call(const Refusal& refuse, Input& input, bool has_input, Output& output, bool has_output,
                const Operator& op);

}  // namespace collc
