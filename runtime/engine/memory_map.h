#pragma once

#include <array>

#include "runtime/engine/plan.h"

namespace collc {

/// Decides in which memory each of a schedule's buffers lies on one rank. It is the caller's where that is
/// supplied and safe, and otherwise our own, with a copy in or out.
class MemoryMap {
 public:
  MemoryMap(const Schedule& schedule, const Collective& collective, int rank, Placement placement,
            bool placements_may_differ);

  Operand operator()(ChunkRef location) const;
  int staging_chunks() const { return staging_chunks_; }

  /// Where the caller's data is.
  Operand callers_input() const { return operand(callers_input_, 0); }
  Operand callers_output() const { return operand(callers_output_, 0); }

 private:
  struct Origin {
    Space space;
    int chunk;
  };

  Operand operand(Origin origin, int offset) const;
  Origin take_staging(int chunks);
  void map_shared(const Rank& part, bool call_in_place);
  void map_separate(const Rank& part, bool call_in_place);

  const Collective& collective_;
  int rank_;
  int staging_chunks_ = 0;
  std::array<Origin, 3> origins_{};
  Origin callers_input_{Space::input, 0};
  Origin callers_output_{Space::output, 0};
};

}  // namespace collc
