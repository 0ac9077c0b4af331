#pragma once

#include <mpi.h>

#include <functional>

#include "compiler/schedule/schedule.h"
#include "runtime/engine/executor.h"

namespace collc::cli {

/// The call through MPI's own function, on a communicator of all ranks; empty if MPI has no such collective,
/// type, operator or count. In place, MPI's reduce-scatter leaves its result at the start of the input. Out
/// of place, the root of MPI's broadcast sends from its input and leaves its output alone.
std::function<void()> mpi_call(MPI_Comm world, const Collective& collective, int rank, const Call& call,
                               Placement placement);

}  // namespace collc::cli
