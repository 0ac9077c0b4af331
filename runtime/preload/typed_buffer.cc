#include "runtime/preload/typed_buffer.h"

#include <algorithm>
#include <limits>

#include "collc/error.h"
#include "runtime/kernels/data_type.h"
#include "runtime/mpi/mpi_bootstrap.h"
#include "runtime/mpi/mpi_types.h"

namespace collc::preload {
namespace {

bool is_predefined(MPI_Datatype type) {
  int integers = 0;
  int addresses = 0;
  int types = 0;
  int combiner = 0;
  check_mpi(PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner), "examine a datatype");
  return combiner == MPI_COMBINER_NAMED;
}

}  // namespace

TypedBuffer::TypedBuffer(const void* buffer, int count, MPI_Datatype type, int blocks)
    : count_(count),
      type_(type),
      blocks_(blocks),
      bytes_(static_cast<std::byte*>(const_cast<void*>(buffer))) {
  if (blocks == 0 || count == 0) return;
  if (const std::optional<DataType> plain = type_from_mpi(type);
      plain && !applies(ReduceOp::minloc, *plain)) {
    block_bytes_ = count * size_of(*plain);
    return;
  }
  MPI_Count size = 0;
  MPI_Aint lower_bound = 0;
  check_mpi(PMPI_Type_size_x(type, &size), "size a datatype");
  check_mpi(PMPI_Type_get_extent(type, &lower_bound, &extent_), "size a datatype");
  item_bytes_ = size;
  block_bytes_ = count * item_bytes_;
  if (block_bytes_ == 0 || (size == extent_ && is_predefined(type))) return;
  typed_.emplace(buffer, static_cast<std::size_t>(count) * blocks, type);
  copy_ = PageBuffer(block_bytes_ * blocks);
  bytes_ = copy_.data();
}

void TypedBuffer::convert(int first_block, int blocks, bool packs) const {
  constexpr std::size_t kMostBytes = std::numeric_limits<int>::max();  // MPI_Pack counts in ints
  if (item_bytes_ > kMostBytes) throw UsageError("MPI cannot pack a datatype of more than 2 GiB");
  if (packs) typed_->load();
  const std::size_t end = static_cast<std::size_t>(first_block + blocks) * count_;
  for (std::size_t item = static_cast<std::size_t>(first_block) * count_; item < end;) {
    const auto items = static_cast<int>(std::min(end - item, kMostBytes / item_bytes_));
    // The buffer may be MPI_BOTTOM, which is null, so this is arithmetic on addresses.
    void* typed = std::bit_cast<void*>(reinterpret_cast<MPI_Aint>(typed_->buffer()) +
                                       static_cast<MPI_Aint>(item) * extent_);
    std::byte* packed = bytes_ + item * item_bytes_;
    const auto bytes = static_cast<int>(items * item_bytes_);
    int position = 0;
    check_mpi(packs ? PMPI_Pack(typed, items, type_, packed, bytes, &position, MPI_COMM_SELF)
                    : PMPI_Unpack(packed, bytes, &position, typed, items, type_, MPI_COMM_SELF),
              "pack a datatype");
    item += items;
  }
  if (!packs) typed_->store();
}

}  // namespace collc::preload
