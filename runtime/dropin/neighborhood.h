#pragma once

#include <mpi.h>

#include <optional>

#include "runtime/engine/plan.h"

namespace collc::dropin {

/// A rank's edges in a communicator's topology, in the order of the blocks of its buffers.
struct Neighborhood {
  /// Nothing if it has no topology. Throws RunError.
  static std::optional<Neighborhood> of(MPI_Comm comm, int rank);

  int rank;
  std::vector<QueueId> destinations;
  std::vector<QueueId> sources;
};

}  // namespace collc::dropin
