// Judges the outputs that a symbolic run has left, whatever has run.
#pragma once

#include <functional>

#include "compiler/verify/finding_log.h"
#include "compiler/verify/symbolic_memory.h"

namespace collc {

/// The rank that most of the data comes from, or goes to.
int infer_root(const SymbolicMemory& state, const Collective& collective);

/// Asks to `explain` one output chunk for each kind of fault.
void report_wrong_outputs(const SymbolicMemory& state, const Collective& collective, FindingLog& log,
                          const std::function<Finding(int rank, int index)>& explain);

struct WrongOutput {
  /// `describe` gives a node's step, and its line of detail. The finding has no place yet.
  Finding finding(Node last_writer,
                  const std::function<std::pair<StepId, std::string>(Node)>& describe) const;

  std::string message;
  Node doubler = kNoNode;
  Node reader_of_nothing = kNoNode;
};

/// Says what is missing from an output chunk, doubled, foreign or uninitialised. The run must be `focused` on
/// that chunk. `owner` is "rank 2". Users may know several chunks of the collective as the parts of one.
WrongOutput explain_wrong_output(const SymbolicMemory& focused, const Collective& collective, int rank,
                                 int index, std::string_view owner, int parts_of_a_chunk = 1);

/// "o[3]", or for the second of four parts of that chunk, "o[3 + 1/4]".
std::string name_of_part(ChunkRef part, int parts_of_a_chunk);

}  // namespace collc
