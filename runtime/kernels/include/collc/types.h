#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <type_traits>
#include <utility>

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

/// Integers wrap round. `avg` divides the sum by the number of contributors,
/// and for integers rounds toward zero.
enum class ReduceOp : std::uint8_t { sum, prod, min, max, avg };

/// The bits of an IEEE half-precision number.
struct Float16 {
  std::uint16_t bits;
};

/// The upper 16 bits of a float.
struct BFloat16 {
  std::uint16_t bits;
};

template <class T>
constexpr DataType data_type_of() {
  if constexpr (std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>) {
    return std::is_same_v<T, Float16> ? DataType::float16 : DataType::bfloat16;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return std::is_same_v<T, float> ? DataType::float32 : DataType::float64;
  } else {
    constexpr bool kInteger =
        std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) != 2 && sizeof(T) <= 8;
    static_assert(kInteger || std::is_same_v<T, std::byte>,
                  "collc has no such element type; to move it, pass its bytes with std::as_bytes");
    constexpr bool kSigned = std::is_signed_v<T>;
    if (sizeof(T) == 1) return kSigned ? DataType::int8 : DataType::uint8;
    if (sizeof(T) == 4) return kSigned ? DataType::int32 : DataType::uint32;
    return kSigned ? DataType::int64 : DataType::uint64;
  }
}

namespace detail {

/// Not a temporary vector, which would be gone before a call that does not block has read it.
template <class Range, class Void>
concept LastingRange = std::ranges::contiguous_range<Range> && std::ranges::borrowed_range<Range> &&
    std::is_convertible_v<decltype(std::ranges::data(std::declval<Range&>())), Void*>;

}  // namespace detail

/// Elements that a call reads or writes.
/// It converts from a span, vector, array or the like, which it does not own.
template <class Void>
struct Elements {
  Void* data = nullptr;
  std::size_t count = 0;
  DataType type = DataType::uint8;

  /// None, for a rank that has no input or no output.
  Elements() = default;
  Elements(Void* first, std::size_t elements, DataType element_type)
      : data(first), count(elements), type(element_type) {}

  template <detail::LastingRange<Void> Range>
  Elements(Range&& range)  // NOLINT(bugprone-forwarding-reference-overload): an Elements is no range
      : Elements(std::ranges::data(range), std::ranges::size(range),
                 data_type_of<std::ranges::range_value_t<Range>>()) {}
};

using Input = Elements<const void>;
using Output = Elements<void>;

}  // namespace collc
