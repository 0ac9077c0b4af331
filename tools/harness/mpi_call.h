#pragma once

#include <mpi.h>

#include <functional>

#include "compiler/schedule/schedule.h"
#include "runtime/engine/executor.h"

namespace collc::cli {

/// MPI's collectives, under one of their two sets of names. With the preload layer linked in, only the
/// profiling names are MPI's own.
struct MpiFunctions {
  decltype(&MPI_Allreduce) allreduce;
  decltype(&MPI_Reduce) reduce;
  decltype(&MPI_Bcast) broadcast;
  decltype(&MPI_Reduce_scatter_block) reduce_scatter;
  decltype(&MPI_Allgather) allgather;
  decltype(&MPI_Gather) gather;
  decltype(&MPI_Scatter) scatter;
  decltype(&MPI_Alltoall) alltoall;
};

inline constexpr MpiFunctions kPlainMpi{MPI_Allreduce, MPI_Reduce, MPI_Bcast,   MPI_Reduce_scatter_block,
                                        MPI_Allgather, MPI_Gather, MPI_Scatter, MPI_Alltoall};
inline constexpr MpiFunctions kProfilingMpi{
    PMPI_Allreduce, PMPI_Reduce, PMPI_Bcast,   PMPI_Reduce_scatter_block,
    PMPI_Allgather, PMPI_Gather, PMPI_Scatter, PMPI_Alltoall};

/// The same call through MPI, on all of MPI_COMM_WORLD; empty if MPI has no such collective, type, operator
/// or count. In place, MPI's reduce-scatter leaves its result at the start of the input. Out of place, the
/// root of MPI's broadcast sends from its input and leaves its output alone.
std::function<void()> mpi_call(const MpiFunctions& mpi, const Collective& collective, int rank,
                               const Call& call, Placement placement);

}  // namespace collc::cli
