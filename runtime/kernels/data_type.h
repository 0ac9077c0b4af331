#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "collc/types.h"

namespace collc {

/// The C++ type of each DataType but `opaque`, in order.
using ElementTypes =
    std::tuple<std::int8_t, std::uint8_t, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, Float16,
               BFloat16, float, double, std::int16_t, std::uint16_t, bool, long double, std::complex<float>,
               std::complex<double>, std::complex<long double>, ValueIndex<std::int16_t>,
               ValueIndex<std::int32_t>, ValueIndex<std::int64_t>, ValueIndex<float>, ValueIndex<double>,
               ValueIndex<long double>, ValueIndex<float, float>, ValueIndex<double, double>, Float8E4M3,
               Float8E5M2>;

/// As nccl-tests spells them, or else as MPI does.
inline constexpr std::array<std::string_view, std::tuple_size_v<ElementTypes>> kTypeNames{
    "int8",
    "uint8",
    "int32",
    "uint32",
    "int64",
    "uint64",
    "half",
    "bfloat16",
    "float",
    "double",
    "int16",
    "uint16",
    "bool",
    "long_double",
    "complex64",
    "complex128",
    "complex_long_double",
    "int16_int",
    "int32_int",
    "int64_int",
    "float_int",
    "double_int",
    "long_double_int",
    "float_pair",
    "double_pair",
    "f8e4m3",
    "f8e5m2"};
inline constexpr std::array<std::string_view, 13> kOpNames{
    "sum", "prod", "min", "max", "avg", "land", "lor", "lxor", "band", "bor", "bxor", "minloc", "maxloc"};

inline constexpr auto kTypeSizes = []<class... T>(std::type_identity<std::tuple<T...>>) {
  return std::array<std::uint8_t, sizeof...(T)>{sizeof(T)...};
}(std::type_identity<ElementTypes>());

constexpr std::string_view name_of(DataType type) {
  return type == DataType::opaque ? "opaque" : kTypeNames[static_cast<int>(type)];
}
constexpr std::string_view name_of(ReduceOp op) { return kOpNames[static_cast<int>(op)]; }
/// Not for `opaque`.
constexpr std::size_t size_of(DataType type) { return kTypeSizes[static_cast<int>(type)]; }

/// An unknown name throws UsageError.
DataType parse_type(std::string_view name);
ReduceOp parse_op(std::string_view name);

/// Calls `visit` with a value of the C++ type. Not for `opaque`.
template <std::size_t kFrom = 0, class Visitor>
decltype(auto) visit_type(DataType type, Visitor&& visit) {
  if constexpr (kFrom + 1 < std::tuple_size_v<ElementTypes>) {
    if (static_cast<std::size_t>(type) != kFrom) return visit_type<kFrom + 1>(type, visit);
  }
  return visit(std::tuple_element_t<kFrom, ElementTypes>{});
}

template <class T>
concept IntegerElement = std::is_integral_v<T> && !std::is_same_v<T, bool>;
template <class T>
concept Float8Element = std::is_same_v<T, Float8E4M3> || std::is_same_v<T, Float8E5M2>;
template <class T>
concept NarrowFloatElement = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16> || Float8Element<T>;
template <class T>
concept RealElement = std::is_floating_point_v<T> || NarrowFloatElement<T>;
template <class T>
concept ComplexElement = requires(T element) {
  element.imag();
};
template <class T>
concept PairElement = requires(T element) {
  element.index;
};

constexpr bool is_logical(ReduceOp op) { return op >= ReduceOp::logical_and && op <= ReduceOp::logical_xor; }
constexpr bool is_bitwise(ReduceOp op) { return op >= ReduceOp::bitwise_and && op <= ReduceOp::bitwise_xor; }

template <class T>
constexpr bool applies_to(ReduceOp op) {
  if (op == ReduceOp::minloc || op == ReduceOp::maxloc) return PairElement<T>;
  if (is_logical(op) || is_bitwise(op)) return std::is_integral_v<T>;
  if (op == ReduceOp::min || op == ReduceOp::max) return std::is_integral_v<T> || RealElement<T>;
  return !PairElement<T> && !(op == ReduceOp::avg && std::is_same_v<T, bool>);
}

/// For each DataType, a bit for each operator that applies to it.
inline constexpr auto kOpsOfTypes = []<class... T>(std::type_identity<std::tuple<T...>>) {
  std::array<std::uint16_t, sizeof...(T) + 1> bits{};
  for (std::size_t op = 0; op < kOpNames.size(); ++op) {
    std::size_t type = 0;
    ((bits[type++] |= applies_to<T>(static_cast<ReduceOp>(op)) ? 1U << op : 0U), ...);
  }
  return bits;
}(std::type_identity<ElementTypes>());

constexpr bool applies(ReduceOp op, DataType type) {
  return (kOpsOfTypes[static_cast<int>(type)] >> static_cast<int>(op) & 1) != 0;
}
/// Throws UsageError unless it does.
void require_applies(ReduceOp op, DataType type);
constexpr bool is_integer(DataType type) {
  return type <= DataType::uint64 || type == DataType::int16 || type == DataType::uint16;
}

/// The narrow floating-point types compute as floats.
float widen(Float8E4M3 value);
float widen(Float8E5M2 value);
float widen(Float16 value);
inline float widen(BFloat16 value) { return std::bit_cast<float>(std::uint32_t{value.bits} << 16); }
template <class T>
T widen(T value) {
  return value;
}

/// To nearest, ties to even.
Float16 round_to_float16(float value);
BFloat16 round_to_bfloat16(float value);
/// As on a GPU, what is too large becomes the largest finite number.
std::uint8_t round_to_float8(float value, int exponent_bits);

template <class T, class Wide>
T narrow(Wide value) {
  if constexpr (std::is_same_v<T, Float16>) {
    return round_to_float16(static_cast<float>(value));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return round_to_bfloat16(static_cast<float>(value));
  } else if constexpr (Float8Element<T>) {
    return T{round_to_float8(static_cast<float>(value), std::is_same_v<T, Float8E4M3> ? 4 : 5)};
  } else {
    return static_cast<T>(value);
  }
}

}  // namespace collc
