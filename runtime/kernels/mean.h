// How `avg` keeps its sums from overflowing.
//
// A floating-point sum of n terms travels divided by n rounded up to a power of two, so it is never larger
// than its largest term. Halving is exact above the subnormal numbers, so the result has the bits of sum / n.
// An integer has no bits to spare for that, and travels in a wider type instead.
#pragma once

#include <bit>

#include "runtime/kernels/kernels.h"

namespace collc {

/// How often a floating-point sum of so many terms has been halved.
constexpr int halvings_of(unsigned terms) {
  return terms <= 1 ? 0 : static_cast<int>(std::bit_width(terms - 1));
}

/// For adding two such sums.
constexpr Halvings halvings_to_add(unsigned a_terms, unsigned b_terms) {
  const int both = halvings_of(a_terms + b_terms);
  return {static_cast<std::uint8_t>(both - halvings_of(a_terms)),
          static_cast<std::uint8_t>(both - halvings_of(b_terms))};
}

/// Turns such sums into means.
void finish_mean(std::byte* data, std::size_t bytes, DataType type, int terms);

/// The wider type of an integer type. It holds the sum of 65,536 terms.
struct WideInteger {
  static WideInteger of(DataType type);

  std::size_t bytes;
  Kernel add;
  void (*widen)(std::byte* wide, const std::byte* narrow, std::size_t count);
  /// Rounds toward zero.
  void (*divide)(std::byte* narrow, const std::byte* wide, std::size_t count, int terms);
};

}  // namespace collc
