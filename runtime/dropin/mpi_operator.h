#pragma once

#include <mpi.h>

#include "collc/operator.h"
#include "runtime/dropin/type_map.h"

namespace collc::dropin {

/// Has MPI apply an operator that we have no kernel for, the user's or its own, to packed items of the type.
/// An element of the result is `items` of those, which the operator always sees together. The two handles
/// must stay valid while it is used. Throws RunError.
Operator operator_of(MPI_Op op, MPI_Datatype type, TypeMap::Pointer map, std::size_t items);

}  // namespace collc::dropin
