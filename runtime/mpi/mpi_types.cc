#include "runtime/mpi/mpi_types.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "runtime/kernels/data_type.h"

namespace collc {
namespace {

using enum DataType;

static_assert(sizeof(int) == 4 && sizeof(long) == 8);

// For each of ours, the MPI type to use comes first.
const auto kMpiTypes = std::to_array<std::pair<MPI_Datatype, DataType>>({
    {MPI_FLOAT, float32},
    {MPI_DOUBLE, float64},
    {MPI_INT, int32},
    {MPI_LONG, int64},
    {MPI_DOUBLE_PRECISION, float64},
    {MPI_INTEGER, int32},
    {MPI_UNSIGNED, uint32},
    {MPI_UINT64_T, uint64},
    {MPI_INT8_T, int8},
    {MPI_UINT8_T, uint8},
    {MPI_BYTE, uint8},
    {MPI_CHAR, std::is_signed_v<char> ? int8 : uint8},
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
    {MPI_DOUBLE_COMPLEX, complex128},
    {MPI_COMPLEX, complex64},
    {MPI_REAL, float32},
#ifdef MPI_REAL4  // an Open MPI that was built without Fortran has none of these
    {MPI_REAL4, float32},
    {MPI_REAL8, float64},
    {MPI_INTEGER4, int32},
    {MPI_INTEGER8, int64},
#endif
    {MPI_2INTEGER, int32_int},
    {MPI_CXX_BOOL, boolean},
    {MPI_CXX_FLOAT_COMPLEX, complex64},
    {MPI_CXX_DOUBLE_COMPLEX, complex128},
    {MPI_2REAL, float32_pair},
    {MPI_2DOUBLE_PRECISION, float64_pair},
});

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

/// A hash table, since every call of the drop-in asks, and often for a derived type, which is not there.
class TypeTable {
 public:
  TypeTable() {
    for (const auto& [theirs, ours] : kMpiTypes) {
      // An MPI may have been built for a Fortran with wider numbers, or for none.
      MPI_Aint lower_bound = 0;
      MPI_Aint extent = 0;
      if (theirs != MPI_DATATYPE_NULL && PMPI_Type_get_extent(theirs, &lower_bound, &extent) == MPI_SUCCESS &&
          static_cast<std::size_t>(extent) == size_of(ours))
        slots_[slot_of(theirs)] = {theirs, ours};
    }
  }

  std::optional<DataType> find(MPI_Datatype type) const { return slots_[slot_of(type)].second; }

 private:
  std::uint8_t slot_of(MPI_Datatype type) const {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    auto slot = static_cast<std::uint8_t>(std::hash<MPI_Datatype>()(type) * kGoldenRatio >> 56);
    while (slots_[slot].second && slots_[slot].first != type) ++slot;
    return slot;
  }

  std::array<std::pair<MPI_Datatype, std::optional<DataType>>, 256> slots_{};
};

}  // namespace

MPI_Datatype to_mpi(DataType type) { return find_theirs(kMpiTypes, type, MPI_DATATYPE_NULL); }
MPI_Op to_mpi(ReduceOp op, DataType type) {
  return type == boolean && !is_logical(op) ? MPI_OP_NULL : find_theirs(kMpiOps, op, MPI_OP_NULL);
}

std::optional<DataType> type_from_mpi(MPI_Datatype type) {
  static const TypeTable table;
  return table.find(type);
}

std::optional<ReduceOp> op_from_mpi(MPI_Op op) {
  const auto* found = std::ranges::find(kMpiOps, op, &std::pair<MPI_Op, ReduceOp>::first);
  return found != kMpiOps.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace collc
