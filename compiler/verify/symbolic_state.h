// Runs a race-free schedule on symbols.
#pragma once

#include "compiler/verify/effort.h"
#include "compiler/verify/symbolic_memory.h"
#include "compiler/verify/wait_graph.h"

namespace collc {

class SymbolicState : public SymbolicMemory {
 public:
  struct Options {
    bool applies_copies = true;
    std::optional<ChunkId> focus{};
    ContentsRecorder* recorder = nullptr;
  };

  /// Of these ranks, before any step.
  SymbolicState(const StepNumbers& numbers, const Schedule& schedule, Range ranks, Placement placement,
                Options options);

  /// All steps, of all ranks.
  void run(const WaitGraph& graph);
  /// One step. The result is what it stores or sends, and is valid until the next.
  std::span<const Piece> execute(Node node, std::span<const Piece> message);

 private:
  void apply_copies(const Rank& part, int rank);

  const StepNumbers& numbers_;
  Effort effort_;
  std::vector<Piece> left_, right_, result_;  ///< of the step at hand
};

}  // namespace collc
