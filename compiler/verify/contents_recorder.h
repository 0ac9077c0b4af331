#pragma once

#include "compiler/verify/symbolic_state.h"

namespace collc {

/// Notes what each step holds, while a `SymbolicState` runs.
class ContentsRecorder {
 public:
  ContentsRecorder(const StepNumbers& numbers, const Schedule& schedule);

  /// Spares the copies of growing, where the caller can tell how many runs of chunks are to come.
  void reserve(std::size_t runs) { contents_.runs.reserve(runs); }
  /// For each piece of what a step makes, and in a reduction its two operands. An initial copy has no node.
  void record(const SymbolicMemory& state, Node node, const Piece& piece, Value a = -1, Value b = -1);
  /// The root may have been unknown until now.
  Contents take(int root);

 private:
  void note_block(int rank, bool sends, ChunkRange chunks, const Contributors& contributors,
                  ChunkId first_of_step);

  const StepNumbers& numbers_;
  Collective collective_;
  Contents contents_;
  Contributors in_any_step_;
};

}  // namespace collc
