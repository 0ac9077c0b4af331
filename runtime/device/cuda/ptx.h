// The device's kernels, as PTX, which the driver compiles for the GPU at hand. So building needs no nvcc.
#pragma once

#include <compare>
#include <string>
#include <vector>

#include "runtime/kernels/kernels.h"

namespace collc::cuda {

/// Every kernel takes `(dst, twin, a, b, units, argument)`, and gives the bits that the CPU's does, but for a
/// NaN's payload.
struct KernelKind {
  /// The argument of `mean` is its halvings, and that of `finish_mean` its number of terms.
  enum class Operation : std::uint8_t { copy, sum, prod, min, max, mean, finish_mean };

  static constexpr std::size_t kVectorBytes = 16;

  Operation operation = Operation::copy;
  DataType type = DataType::uint8;
  /// A unit is a vector, and all pointers are aligned to one. Otherwise it is an element.
  bool vectors = false;

  auto operator<=>(const KernelKind&) const = default;

  static std::uint64_t argument_for(Halvings halvings) { return halvings.a | halvings.b << 8; }
  static std::vector<KernelKind> all();
  /// Such as "collc_sum_float_vectors".
  std::string name() const;
};

/// A module with that one kernel.
std::string ptx_of(KernelKind kind);

}  // namespace collc::cuda
