// What a plan does depends on the size: groups of blocks cut operands into slices, pipelines into rounds, and
// reused scratch wraps round. A scale stands for one size, in as few equal *atoms* as show all of that.
#pragma once

#include "compiler/mscclpp/plan.h"

namespace collc::mscclpp {

struct Scale {
  /// Of a pipeline's round.
  std::int64_t atoms_of_unit(const Operation& pipeline) const;
  /// Of a chunk's room in reused scratch.
  std::int64_t atoms_of_slot(const ExecutionPlan& plan, int gpu) const;

  std::int64_t chunk = 1;  ///< in atoms
  double atom_bytes = 0;
  std::int64_t grain = 1;  ///< the atoms of the smallest unit, where there are several rounds
  std::string sizes{};     ///< for which it stands, if not for all: "above 64 MiB"
};

/// One for each way in which a plan of sound structure behaves, within its range of sizes.
std::vector<Scale> scales_to_verify(const ExecutionPlan& plan);
Scale scale_for(const ExecutionPlan& plan, double chunk_bytes);
/// Of all pipelines; 0 if there are none.
std::int64_t smallest_unit_bytes(const ExecutionPlan& plan);

}  // namespace collc::mscclpp
