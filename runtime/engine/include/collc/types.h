#pragma once

#include <cstdint>

namespace collc {

enum class DataType : std::uint8_t {
  int8,
  uint8,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  bfloat16,
  float32,
  float64
};

/// Integers wrap round. `avg` divides the sum by the number of contributors, and for integers rounds toward
/// zero.
enum class ReduceOp : std::uint8_t { sum, prod, min, max, avg };

/// The bits of an IEEE half-precision number.
struct Float16 {
  std::uint16_t bits;
};

/// The upper 16 bits of a float.
struct BFloat16 {
  std::uint16_t bits;
};

}  // namespace collc
