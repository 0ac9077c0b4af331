#include "runtime/harness/mpi_call.h"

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

std::function<int()> uneven_call(MPI_Comm world, CollectiveKind kind, int root, const Call& call,
                                 bool in_place, MPI_Datatype type, MPI_Op op) {
  const MpiBlocks in(call.uneven->input);
  const MpiBlocks out(call.uneven->output);
  void* input = const_cast<void*>(call.input);
  void* output = call.output;
  const void* source = in_place ? MPI_IN_PLACE : input;
  switch (kind) {
    case CollectiveKind::reduce_scatter:
      return [=] {
        return MPI_Reduce_scatter(source, in_place ? input : output, in.counts.data(), type, op, world);
      };
    case CollectiveKind::allgather:
      return [=] {
        return MPI_Allgatherv(source, in.first_count(), type, output, out.counts.data(), out.offsets.data(),
                              type, world);
      };
    case CollectiveKind::gather:
      return [=] {
        return MPI_Gatherv(source, in.first_count(), type, output, out.counts.data(), out.offsets.data(),
                           type, root, world);
      };
    case CollectiveKind::scatter:
      return [=] {
        return MPI_Scatterv(input, in.counts.data(), in.offsets.data(), type,
                            in_place ? MPI_IN_PLACE : output, out.first_count(), type, root, world);
      };
    default:
      return [=] {
        return MPI_Alltoallv(source, in.counts.data(), in.offsets.data(), type, output, out.counts.data(),
                             out.offsets.data(), type, world);
      };
  }
}

}  // namespace

std::function<void()> mpi_call(MPI_Comm world, const Collective& collective, int rank, const Call& call,
                               Placement placement) {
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
    return [run = uneven_call(world, collective.kind(), root, call, in_place, type, op)] {
      check_mpi(run(), "run its collective");
    };
  const auto checked = [world](auto function, auto... arguments) -> std::function<void()> {
    return [=] { check_mpi(function(arguments..., world), "run its collective"); };
  };
  switch (collective.kind()) {
    case CollectiveKind::allreduce:
      return checked(MPI_Allreduce, source, output, count, type, op);
    case CollectiveKind::reduce:
      return checked(MPI_Reduce, source, output, count, type, op, root);
    case CollectiveKind::broadcast:
      return checked(MPI_Bcast, rank == root ? input : output, count, type, root);
    case CollectiveKind::reduce_scatter:
      return checked(MPI_Reduce_scatter_block, source, in_place ? input : output, count, type, op);
    case CollectiveKind::allgather:
      return checked(MPI_Allgather, source, count, type, output, count, type);
    case CollectiveKind::gather:
      return checked(MPI_Gather, source, count, type, output, count, type, root);
    case CollectiveKind::scatter:
      return checked(MPI_Scatter, input, count, type, in_place ? MPI_IN_PLACE : output, count, type, root);
    case CollectiveKind::alltoall:
      return checked(MPI_Alltoall, source, count, type, output, count, type);
    case CollectiveKind::scan:
      return checked(MPI_Scan, source, output, count, type, op);
    case CollectiveKind::exscan:
      return checked(MPI_Exscan, rank == 0 ? MPI_IN_PLACE : source, rank == 0 ? input : output, count, type,
                     op);
    case CollectiveKind::barrier:
      return checked(MPI_Barrier);
    default:
      return {};
  }
}

}  // namespace collc::cli
