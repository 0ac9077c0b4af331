#pragma once

#include "compiler/verify/finding_log.h"
#include "compiler/verify/symbolic_state.h"

namespace collc {

/// The input values that belong in an output chunk.
std::vector<Value> expected_terms(const SymbolicState& state, const Collective& collective, int rank,
                                  int index);

/// Says what is missing from an output chunk, doubled, foreign or uninitialised, and which steps did it.
Finding explain_wrong_output(const WaitGraph& graph, const SymbolicState& state, const Collective& collective,
                             Placement placement, int rank, int index, const FindingLog& log);

}  // namespace collc
