#include "tools/harness/mpi_call.h"

#include <limits>

#include "runtime/mpi/mpi_bootstrap.h"
#include "runtime/mpi/mpi_types.h"

namespace collc::cli {

std::function<void()> mpi_call(const MpiFunctions& mpi, const Collective& collective, int rank,
                               const Call& call, Placement placement) {
  MPI_Datatype type = to_mpi(call.type);
  MPI_Op op = to_mpi(call.op);
  if (type == MPI_DATATYPE_NULL || op == MPI_OP_NULL || call.count > std::numeric_limits<int>::max())
    return {};
  const int count = static_cast<int>(call.count);
  const int root = collective.root();
  const bool in_place = placement == Placement::in_place && (!has_root(collective.kind()) || rank == root);
  void* input = const_cast<void*>(call.input);
  void* output = call.output;
  const void* source = in_place ? MPI_IN_PLACE : input;
  const auto checked = [](auto function, auto... arguments) -> std::function<void()> {
    return [=] { check_mpi(function(arguments..., MPI_COMM_WORLD), "run its collective"); };
  };
  switch (collective.kind()) {
    case CollectiveKind::allreduce:
      return checked(mpi.allreduce, source, output, count, type, op);
    case CollectiveKind::reduce:
      return checked(mpi.reduce, source, output, count, type, op, root);
    case CollectiveKind::broadcast:
      return checked(mpi.broadcast, rank == root ? input : output, count, type, root);
    case CollectiveKind::reduce_scatter:
      return checked(mpi.reduce_scatter, source, in_place ? input : output, count, type, op);
    case CollectiveKind::allgather:
      return checked(mpi.allgather, source, count, type, output, count, type);
    case CollectiveKind::gather:
      return checked(mpi.gather, source, count, type, output, count, type, root);
    case CollectiveKind::scatter:
      return checked(mpi.scatter, input, count, type, in_place ? MPI_IN_PLACE : output, count, type, root);
    case CollectiveKind::alltoall:
      return checked(mpi.alltoall, source, count, type, output, count, type);
    default:
      return {};
  }
}

}  // namespace collc::cli
