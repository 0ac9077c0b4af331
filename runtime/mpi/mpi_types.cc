#include "runtime/mpi/mpi_types.h"

#include <array>
#include <utility>

#include "runtime/kernels/data_type.h"

namespace collc {
namespace {

using enum DataType;

static_assert(sizeof(int) == 4 && sizeof(long) == 8);

// The commonest first, and for each of ours, the MPI type to use first.
const std::array<std::pair<MPI_Datatype, DataType>, 33> kMpiTypes{{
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
    {MPI_SHORT, int16},
    {MPI_UNSIGNED_SHORT, uint16},
    {MPI_INT16_T, int16},
    {MPI_UINT16_T, uint16},
    {MPI_C_BOOL, boolean},
    {MPI_LONG_DOUBLE, long_double},
    {MPI_C_FLOAT_COMPLEX, complex64},
    {MPI_C_DOUBLE_COMPLEX, complex128},
    {MPI_C_LONG_DOUBLE_COMPLEX, complex_long_double},
    {MPI_SHORT_INT, int16_int},
    {MPI_2INT, int32_int},
    {MPI_LONG_INT, int64_int},
    {MPI_FLOAT_INT, float32_int},
    {MPI_DOUBLE_INT, float64_int},
    {MPI_LONG_DOUBLE_INT, long_double_int},
    {MPI_2REAL, float32_pair},
    {MPI_2DOUBLE_PRECISION, float64_pair},
}};

const std::array<std::pair<MPI_Op, ReduceOp>, 12> kMpiOps{{{MPI_SUM, ReduceOp::sum},
                                                           {MPI_MAX, ReduceOp::max},
                                                           {MPI_MIN, ReduceOp::min},
                                                           {MPI_PROD, ReduceOp::prod},
                                                           {MPI_LAND, ReduceOp::logical_and},
                                                           {MPI_LOR, ReduceOp::logical_or},
                                                           {MPI_LXOR, ReduceOp::logical_xor},
                                                           {MPI_BAND, ReduceOp::bitwise_and},
                                                           {MPI_BOR, ReduceOp::bitwise_or},
                                                           {MPI_BXOR, ReduceOp::bitwise_xor},
                                                           {MPI_MINLOC, ReduceOp::minloc},
                                                           {MPI_MAXLOC, ReduceOp::maxloc}}};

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
MPI_Op to_mpi(ReduceOp op, DataType type) {
  return type == boolean && !is_logical(op) ? MPI_OP_NULL : find_theirs(kMpiOps, op, MPI_OP_NULL);
}
std::optional<DataType> type_from_mpi(MPI_Datatype type) { return find_ours(kMpiTypes, type); }
std::optional<ReduceOp> op_from_mpi(MPI_Op op) { return find_ours(kMpiOps, op); }

}  // namespace collc
