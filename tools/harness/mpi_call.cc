#include "tools/harness/mpi_call.h"

#include <limits>

#include "runtime/mpi/mpi_bootstrap.h"
#include "runtime/mpi/mpi_types.h"

namespace collc::cli {

namespace {

/// Counts and displacements, as MPI takes them.
struct MpiBlocks {
  explicit MpiBlocks(std::span<const Extent> blocks) {
    for (const Extent& block : blocks) {
      counts.push_back(static_cast<int>(block.count));
      offsets.push_back(static_cast<int>(block.offset));
    }
  }

  int first_count() const { return counts.empty() ? 0 : counts[0]; }

  std::vector<int> counts;
  std::vector<int> offsets;
};

std::function<int()> uneven_call(CollectiveKind kind, int root, const Call& call, bool in_place,
                                 MPI_Datatype type, MPI_Op op) {
  const MpiBlocks in(call.uneven->input);
  const MpiBlocks out(call.uneven->output);
  void* input = const_cast<void*>(call.input);
  void* output = call.output;
  const void* source = in_place ? MPI_IN_PLACE : input;
  MPI_Comm world = MPI_COMM_WORLD;
  switch (kind) {
    case CollectiveKind::reduce_scatter:
      return [=] {
        return PMPI_Reduce_scatter(source, in_place ? input : output, in.counts.data(), type, op, world);
      };
    case CollectiveKind::allgather:
      return [=] {
        return PMPI_Allgatherv(source, in.first_count(), type, output, out.counts.data(), out.offsets.data(),
                               type, world);
      };
    case CollectiveKind::gather:
      return [=] {
        return PMPI_Gatherv(source, in.first_count(), type, output, out.counts.data(), out.offsets.data(),
                            type, root, world);
      };
    case CollectiveKind::scatter:
      return [=] {
        return PMPI_Scatterv(input, in.counts.data(), in.offsets.data(), type,
                             in_place ? MPI_IN_PLACE : output, out.first_count(), type, root, world);
      };
    default:
      return [=] {
        return PMPI_Alltoallv(source, in.counts.data(), in.offsets.data(), type, output, out.counts.data(),
                              out.offsets.data(), type, world);
      };
  }
}

}  // namespace

std::function<void()> mpi_call(const MpiFunctions& mpi, const Collective& collective, int rank,
                               const Call& call, Placement placement) {
  MPI_Datatype type = to_mpi(call.type);
  MPI_Op op = to_mpi(call.op, call.type);
  if (type == MPI_DATATYPE_NULL || (reduces(collective.kind()) && op == MPI_OP_NULL) ||
      call.count > std::numeric_limits<int>::max())
    return {};
  const int count = static_cast<int>(call.count);
  const int root = collective.root();
  const bool in_place = placement == Placement::in_place && (!has_root(collective.kind()) || rank == root);
  void* input = const_cast<void*>(call.input);
  void* output = call.output;
  const void* source = in_place ? MPI_IN_PLACE : input;
  if (call.uneven != nullptr)
    return [run = uneven_call(collective.kind(), root, call, in_place, type, op)] {
      check_mpi(run(), "run its collective");
    };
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
    case CollectiveKind::scan:
      return checked(PMPI_Scan, source, output, count, type, op);
    case CollectiveKind::exscan:
      return checked(PMPI_Exscan, rank == 0 ? MPI_IN_PLACE : source, rank == 0 ? input : output, count, type,
                     op);
    case CollectiveKind::barrier:
      return checked(PMPI_Barrier);
    default:
      return {};
  }
}

}  // namespace collc::cli
