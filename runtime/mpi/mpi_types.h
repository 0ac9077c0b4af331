// MPI's predefined types and operators, and ours.
#pragma once

#include <mpi.h>

#include <optional>

#include "collc/types.h"

namespace collc {

/// MPI_DATATYPE_NULL and MPI_OP_NULL for what MPI lacks.
MPI_Datatype to_mpi(DataType type);
MPI_Op to_mpi(ReduceOp op, DataType type);

/// Nothing for what we cannot reduce exactly as MPI would.
std::optional<DataType> type_from_mpi(MPI_Datatype type);
std::optional<ReduceOp> op_from_mpi(MPI_Op op);

}  // namespace collc
