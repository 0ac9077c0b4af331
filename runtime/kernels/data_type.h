#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include "collc/types.h"

namespace collc {

/// As nccl-tests spells them.
inline constexpr std::array<std::string_view, 10> kTypeNames{
    "int8", "uint8", "int32", "uint32", "int64", "uint64", "half", "bfloat16", "float", "double"};
inline constexpr std::array<std::string_view, 5> kOpNames{"sum", "prod", "min", "max", "avg"};

constexpr std::string_view name_of(DataType type) { return kTypeNames[static_cast<int>(type)]; }
constexpr std::string_view name_of(ReduceOp op) { return kOpNames[static_cast<int>(op)]; }
constexpr std::size_t size_of(DataType type) {
  constexpr std::array<std::uint8_t, 10> kSizes{1, 1, 4, 4, 8, 8, 2, 2, 4, 8};
  return kSizes[static_cast<int>(type)];
}

/// These throw UsageError.
DataType parse_type(std::string_view name);
ReduceOp parse_op(std::string_view name);

/// Calls `visit` with a value of the C++ type.
template <class Visitor>
decltype(auto) visit_type(DataType type, Visitor&& visit) {
  switch (type) {
    case DataType::int8:
      return visit(std::int8_t{});
    case DataType::uint8:
      return visit(std::uint8_t{});
    case DataType::int32:
      return visit(std::int32_t{});
    case DataType::uint32:
      return visit(std::uint32_t{});
    case DataType::int64:
      return visit(std::int64_t{});
    case DataType::uint64:
      return visit(std::uint64_t{});
    case DataType::float16:
      return visit(Float16{});
    case DataType::bfloat16:
      return visit(BFloat16{});
    case DataType::float32:
      return visit(float{});
    default:
      return visit(double{});
  }
}

/// The two narrow floating-point types compute as floats.
float widen(Float16 value);
inline float widen(BFloat16 value) { return std::bit_cast<float>(std::uint32_t{value.bits} << 16); }
template <class T>
T widen(T value) {
  return value;
}

/// To nearest, ties to even.
Float16 round_to_float16(float value);
BFloat16 round_to_bfloat16(float value);

template <class T, class Wide>
T narrow(Wide value) {
  if constexpr (std::is_same_v<T, Float16>) {
    return round_to_float16(static_cast<float>(value));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return round_to_bfloat16(static_cast<float>(value));
  } else {
    return static_cast<T>(value);
  }
}

}  // namespace collc
