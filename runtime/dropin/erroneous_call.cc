#include "runtime/dropin/erroneous_call.h"

#include "runtime/dropin/functions.h"
#include "runtime/dropin/typed_buffer.h"
#include "runtime/mpi/mpi_types.h"

namespace collc::dropin {
namespace {

using Accepts = decltype(collc_host::accepts);

bool is_valid(MPI_Datatype type, Accepts accepts) {
  return type != MPI_DATATYPE_NULL &&
         (accepts == nullptr || type_from_mpi(type) || accepts(type, MPI_OP_NULL));
}

bool is_valid(const collc_buffer& buffer, int blocks, Accepts accepts) {
  if (blocks == 0 || buffer.data == MPI_IN_PLACE) return true;
  if (buffer.counts == nullptr) {
    // A null buffer is MPI_BOTTOM, which needs a type that holds addresses.
    return buffer.count == 0 || (buffer.count > 0 && is_valid(buffer.type, accepts) &&
                                 (buffer.data != nullptr || !type_from_mpi(buffer.type)));
  }
  bool has_items = false;
  for (int block = 0; block < blocks; ++block) {
    const std::ptrdiff_t count = count_of(buffer, block);
    if (count < 0 || (count > 0 && buffer.types != nullptr && !is_valid(buffer.types[block], accepts)))
      return false;
    has_items |= count > 0;
  }
  return !has_items || buffer.types != nullptr || is_valid(buffer.type, accepts);
}

bool is_valid(MPI_Op op, MPI_Datatype type, Accepts accepts) {
  if (op == MPI_OP_NULL || op == MPI_REPLACE || op == MPI_NO_OP || type == MPI_DATATYPE_NULL) return false;
  const std::optional<DataType> our_type = type_from_mpi(type);
  const std::optional<ReduceOp> our_op = op_from_mpi(op);
  return accepts == nullptr || (our_type && our_op && applies(*our_op, *our_type)) || accepts(type, op);
}

}  // namespace

bool is_erroneous(const collc_arguments& arguments, int rank, int ranks, Accepts accepts) {
  using enum CollectiveKind;
  const auto& [function, sent, received, op, root, comm] = arguments;
  const CollectiveKind kind = form_of(function).kind;
  const auto [inputs, outputs] = blocks_of(kind, root, rank, ranks);
  const bool misplaces = kind == scatter ? (inputs > 0 ? sent.data : received.data) == MPI_IN_PLACE
                                         : (outputs > 0 ? received.data == MPI_IN_PLACE
                                                        : kind != exscan && sent.data == MPI_IN_PLACE);
  return root < 0 || root >= ranks || misplaces || !is_valid(sent, inputs, accepts) ||
         !is_valid(received, kind == reduce_scatter ? ranks : outputs, accepts) ||
         (reduces(kind) && !is_valid(op, sent.type, accepts));
}

bool is_erroneous(const collc_arguments& arguments, const Neighborhood& neighbors, Accepts accepts) {
  return arguments.sent.data == MPI_IN_PLACE || arguments.received.data == MPI_IN_PLACE ||
         !is_valid(arguments.sent, static_cast<int>(neighbors.destinations.size()), accepts) ||
         !is_valid(arguments.received, static_cast<int>(neighbors.sources.size()), accepts);
}

}  // namespace collc::dropin
