#include "runtime/mpi/mpi_types.h"

#include <array>
#include <utility>

namespace collc {
namespace {

using enum DataType;

static_assert(sizeof(int) == 4 && sizeof(long) == 8);

// The commonest first, and for each of ours, the MPI type to use first.
const std::array<std::pair<MPI_Datatype, DataType>, 16> kMpiTypes{{
    {MPI_FLOAT, float32},
    {MPI_DOUBLE, float64},
    {MPI_INT, int32},
    {MPI_LONG, int64},
    {MPI_UNSIGNED, uint32},
    {MPI_UINT64_T, uint64},
    {MPI_INT8_T, int8},
    {MPI_UINT8_T, uint8},
    {MPI_LONG_LONG, int64},
    {MPI_UNSIGNED_LONG, uint64},
    {MPI_UNSIGNED_LONG_LONG, uint64},
    {MPI_INT32_T, int32},
    {MPI_UINT32_T, uint32},
    {MPI_INT64_T, int64},
    {MPI_SIGNED_CHAR, int8},
    {MPI_UNSIGNED_CHAR, uint8},
}};

const std::array<std::pair<MPI_Op, ReduceOp>, 4> kMpiOps{{{MPI_SUM, ReduceOp::sum},
                                                          {MPI_MAX, ReduceOp::max},
                                                          {MPI_MIN, ReduceOp::min},
                                                          {MPI_PROD, ReduceOp::prod}}};

template <class Table, class Ours, class Theirs>
Theirs find_theirs(const Table& table, Ours wanted, Theirs none) {
  for (const auto& [theirs, ours] : table) {
    if (ours == wanted) return theirs;
  }
  return none;
}

template <class Table, class Theirs>
auto find_ours(const Table& table, Theirs wanted) -> std::optional<typename Table::value_type::second_type> {
  for (const auto& [theirs, ours] : table) {
    if (theirs == wanted) return ours;
  }
  return std::nullopt;
}

}  // namespace

MPI_Datatype to_mpi(DataType type) { return find_theirs(kMpiTypes, type, MPI_DATATYPE_NULL); }
MPI_Op to_mpi(ReduceOp op) { return find_theirs(kMpiOps, op, MPI_OP_NULL); }
std::optional<DataType> type_from_mpi(MPI_Datatype type) { return find_ours(kMpiTypes, type); }
std::optional<ReduceOp> op_from_mpi(MPI_Op op) { return find_ours(kMpiOps, op); }

}  // namespace collc
