// The verifier's passes, in the order in which they run. Each may assume that those before it passed.
#pragma once

#include "compiler/verify/finding_log.h"
#include "compiler/verify/symbolic_state.h"
#include "compiler/verify/verify.h"
#include "compiler/verify/wait_graph.h"

namespace collc {

void check_structure(const Schedule& schedule, Range ranks, FindingLog& log);
Matching match_messages(const Schedule& schedule, const StepNumbers& numbers, FindingLog& log);
void report_deadlock(const WaitGraph& graph, FindingLog& log);
void check_races(const WaitGraph& graph, Placement placement, FindingLog& log);
/// Infers the root if it is missing, and fills in what the summary says about data.
void check_result(const WaitGraph& graph, const SymbolicState& state, Placement placement, FindingLog& log,
                  Report& report);
void check_barrier(const WaitGraph& graph, const SymbolicState& state, Placement placement, FindingLog& log);

/// " in place" where a file serves both placements, so that a message must say which; else nothing.
inline std::string placement_suffix(const Schedule& schedule, Placement placement) {
  return schedule.in_place && schedule.out_of_place ? " " + std::string(name_of(placement)) : "";
}

}  // namespace collc
