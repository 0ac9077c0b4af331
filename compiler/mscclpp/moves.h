// The memory that an operation touches, as the executor works it out, with all its faults.
#pragma once

#include "compiler/mscclpp/scale.h"

namespace collc::mscclpp {

/// The start of some atoms. An atom of packets takes two cells.
struct Place {
  int gpu;
  Buffer buffer;
  std::int64_t cell;
  bool is_packets;
};

/// Atom by atom, the sum of the sources goes to every destination.
struct Move {
  std::vector<Place> sources{};
  std::vector<Place> destinations{};
  std::int64_t atoms = 0;
};

/// When an operation runs.
struct Occasion {
  bool in_second_half = false;  ///< of double scratch
  std::int64_t round = 0;
  std::int64_t unit = 0;  ///< the atoms of a round; 0 outside a pipeline
};

/// On a port, there is one for each channel.
std::vector<Move> moves_of(const ExecutionPlan& plan, const Scale& scale, StepId id,
                           const Occasion& occasion);

}  // namespace collc::mscclpp
