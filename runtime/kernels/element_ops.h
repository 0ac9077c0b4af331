// What each operator makes of two elements. The vector kernels give the same bits, and use these for the ends
// of buffers and for types that no processor has vectors of.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/kernels/data_type.h"
#include "runtime/kernels/kernels.h"

namespace collc {

/// IEEE 754's `minimum` and `maximum`: a NaN wins, and -0 is below +0. The NaN is always the same one.
template <bool kLargest, class T>
T extreme_of(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isunordered(a, b)) return std::numeric_limits<T>::quiet_NaN();
    if (a == b) return std::signbit(a) == kLargest ? b : a;
  }
  return (a < b) == kLargest ? b : a;
}

/// A NaN wins here too. Between equal values the lower index does, and between equal pairs neither.
template <bool kLargest, class Pair>
Pair located_extreme_of(const Pair& a, const Pair& b) {
  const auto beats = [](auto x, auto y) {
    return (kLargest ? y < x : x < y) || (std::isnan(x) && !std::isnan(y));
  };
  if (beats(a.value, b.value)) return a;
  if (beats(b.value, a.value) || b.index < a.index) return b;
  if (a.index < b.index) return a;
  Pair merged = a;
  if constexpr (std::is_floating_point_v<decltype(a.value)>) {
    if (std::signbit(b.value)) merged.value = b.value;  // so that the order of two zeros does not matter
  }
  return merged;
}

template <ReduceOp kOp, class T>
T combine(T a, T b) {
  using enum ReduceOp;
  if constexpr (NarrowFloatElement<T>) {
    return narrow<T>(combine<kOp>(widen(a), widen(b)));
  } else if constexpr (kOp == sum) {
    return static_cast<T>(a + b);
  } else if constexpr (kOp == prod && ComplexElement<T>) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  } else if constexpr (kOp == prod) {
    return static_cast<T>(1U * a * b);  // or two 16-bit factors would overflow an int
  } else if constexpr (kOp == min || kOp == max) {
    return extreme_of<kOp == max>(a, b);
  } else if constexpr (kOp == minloc || kOp == maxloc) {
    return located_extreme_of<kOp == maxloc>(a, b);
  } else if constexpr (is_logical(kOp)) {
    return combine < kOp == logical_and ? bitwise_and
           : kOp == logical_or          ? bitwise_or
                                        : bitwise_xor > (static_cast<T>(a != 0), static_cast<T>(b != 0));
  } else {
    return static_cast<T>(kOp == bitwise_and ? a & b : kOp == bitwise_or ? a | b : a ^ b);
  }
}

/// The weights of a MeanKernel, split so that the sum comes before the last halving. Halving first would lose
/// the least numbers, and so is done only where the sum overflows.
template <class T>
struct MeanWeights {
  explicit MeanWeights(Halvings halvings)
      : both(T{1} / static_cast<T>(1U << std::min(halvings.a, halvings.b))),
        a(T{1} / static_cast<T>(1U << halvings.a) / both),
        b(T{1} / static_cast<T>(1U << halvings.b) / both) {}

  T combine(T x, T y) const {
    const T sum = x * a + y * b;
    return std::isinf(sum) ? x * a * both + y * b * both : sum * both;
  }

  T both;
  T a;
  T b;
};

}  // namespace collc
