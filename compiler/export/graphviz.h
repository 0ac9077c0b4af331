// Pictures of schedules. They work for any schedule that is not malformed.
#pragma once

#include <string>
#include <vector>

#include "compiler/mscclpp/plan.h"
#include "compiler/verify/verify.h"

namespace collc {

/// Beyond this many steps or messages a picture is of no use, and these throw UsageError with advice.
inline constexpr int kMostDrawn = 2000;

/// DOT with a row for each lane, time running to the right, and the report's errors in red.
/// `ranks` are those to show. If it is empty, all are shown, or if that is too much, the steps round a fault.
std::string draw_steps(const Schedule& schedule, const Report& report, const std::vector<int>& ranks);

/// A plan's operations and faults, with a row for each thread block.
std::string draw_plan(const mscclpp::ExecutionPlan& plan, const Report& report,
                      const std::vector<int>& ranks);

/// DOT with a node for each rank, and an arrow for each message that carries the chunk.
std::string draw_chunk(const Schedule& schedule, int chunk);

/// "svg", "png" or "pdf", through Graphviz's `dot`. Throws UsageError if that is not installed.
std::string render_dot(const std::string& dot, const std::string& format);

/// For the inside of a DOT string.
std::string dot_escaped(std::string_view text);

}  // namespace collc
