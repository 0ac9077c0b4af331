// The operators of element_ops.h on vectors. Highway includes this once for each instruction set. Nothing
// here leaves a NaN or a zero's sign to an instruction's own rules, which differ between processors.
#if defined(COLLC_VECTOR_OPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COLLC_VECTOR_OPS_INL_H
#undef COLLC_VECTOR_OPS_INL_H
#else
#define COLLC_VECTOR_OPS_INL_H
#endif

#include <hwy/highway.h>

#include "runtime/kernels/element_ops.h"

HWY_BEFORE_NAMESPACE();
namespace collc::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// A complex number or a pair takes two lanes.
template <class T>
using LaneOf = std::conditional_t<std::is_arithmetic_v<T>, T,
                                  hwy::UnsignedFromSize<std::clamp<std::size_t>(sizeof(T) / 2, 2, 8)>>;

template <class D, class V>
HWY_INLINE V multiply(D d, V a, V b) {
  if constexpr (sizeof(hn::TFromD<D>) == 1) {
    // No instruction multiplies bytes, so the even and the odd ones are multiplied as words.
    const hn::Repartition<std::uint16_t, D> words;
    const auto x = hn::BitCast(words, a);
    const auto y = hn::BitCast(words, b);
    const auto odd = hn::ShiftLeft<8>(hn::Mul(hn::ShiftRight<8>(x), hn::ShiftRight<8>(y)));
    return hn::BitCast(d, hn::Or(odd, hn::And(hn::Mul(x, y), hn::Set(words, 0xff))));
  } else {
    return hn::Mul(a, b);
  }
}

template <class Real, class D, class V>
HWY_INLINE V multiply_complex(D d, V a, V b) {
  const hn::Rebind<Real, D> reals;
  const auto x = hn::BitCast(reals, a);
  const auto y = hn::BitCast(reals, b);
  const auto by_real = hn::Mul(hn::DupEven(x), y);
  const auto by_imaginary = hn::Mul(hn::DupEven(hn::Reverse2(reals, x)), hn::Reverse2(reals, y));
  return hn::BitCast(d, hn::OddEven(hn::Add(by_real, by_imaginary), hn::Sub(by_real, by_imaginary)));
}

template <bool kLargest, class D, class V>
HWY_INLINE V extreme(D d, V a, V b) {
  using T = hn::TFromD<D>;
  if constexpr (std::is_integral_v<T>) {
    return kLargest ? hn::Max(a, b) : hn::Min(a, b);
  } else {
    const V tie = hn::IfThenElse(hn::Eq(a, b), kLargest ? hn::And(a, b) : hn::Or(a, b),
                                 hn::Set(d, std::numeric_limits<T>::quiet_NaN()));
    return hn::IfThenElse(hn::Lt(a, b), kLargest ? b : a,
                          hn::IfThenElse(hn::Lt(b, a), kLargest ? a : b, tie));
  }
}

/// All ones in the lanes where `a`'s field is below `b`'s. A narrow field has padding above it.
template <class Field, class D, class V>
HWY_INLINE V is_below(D d, V a, V b) {
  using Lane = hn::TFromD<D>;
  constexpr int kPaddingBits = 8 * (sizeof(Lane) - sizeof(Field));
  const hn::Rebind<std::conditional_t<std::is_integral_v<Field>, hwy::MakeSigned<Lane>, Field>, D> fields;
  const auto x = hn::BitCast(fields, hn::ShiftLeft<kPaddingBits>(a));
  const auto y = hn::BitCast(fields, hn::ShiftLeft<kPaddingBits>(b));
  return hn::BitCast(d, hn::VecFromMask(fields, hn::Lt(x, y)));
}

/// All ones in both lanes of the pairs in which `a` wins.
template <bool kLargest, class Pair, class D, class V>
HWY_INLINE V wins(D d, V a, V b) {
  using Value = decltype(Pair::value);
  V beats = is_below<Value>(d, kLargest ? b : a, kLargest ? a : b);
  V is_beaten = is_below<Value>(d, kLargest ? a : b, kLargest ? b : a);
  if constexpr (std::is_floating_point_v<Value>) {
    const hn::Rebind<Value, D> values;
    const V a_is_nan = hn::BitCast(d, hn::VecFromMask(values, hn::IsNaN(hn::BitCast(values, a))));
    const V b_is_nan = hn::BitCast(d, hn::VecFromMask(values, hn::IsNaN(hn::BitCast(values, b))));
    beats = hn::Or(beats, hn::AndNot(b_is_nan, a_is_nan));
    is_beaten = hn::Or(is_beaten, hn::AndNot(a_is_nan, b_is_nan));
  }
  const V comes_first = hn::DupEven(hn::Reverse2(d, is_below<decltype(Pair::index)>(d, a, b)));
  return hn::Or(hn::DupEven(beats), hn::AndNot(hn::DupEven(is_beaten), comes_first));
}

template <ReduceOp kOp, class T, class D, class V>
HWY_INLINE V combine_lanes(D d, V a, V b) {
  using enum ReduceOp;
  if constexpr (kOp == sum) {
    return hn::Add(a, b);
  } else if constexpr (kOp == prod && ComplexElement<T>) {
    return multiply_complex<typename T::value_type>(d, a, b);
  } else if constexpr (kOp == prod) {
    return multiply(d, a, b);
  } else if constexpr (kOp == min || kOp == max) {
    return extreme<kOp == max>(d, a, b);
  } else if constexpr (kOp == minloc || kOp == maxloc) {
    return hn::Or(hn::AndNot(wins<kOp == maxloc, T>(d, b, a), a),
                  hn::AndNot(wins<kOp == maxloc, T>(d, a, b), b));
  } else if constexpr (is_logical(kOp)) {
    const V one = hn::Set(d, 1);
    return combine_lanes < kOp == logical_and ? bitwise_and
           : kOp == logical_or                ? bitwise_or
                                              : bitwise_xor,
           T > (d, hn::IfThenZeroElse(hn::Eq(a, hn::Zero(d)), one),
                hn::IfThenZeroElse(hn::Eq(b, hn::Zero(d)), one));
  } else {
    return kOp == bitwise_and ? hn::And(a, b) : kOp == bitwise_or ? hn::Or(a, b) : hn::Xor(a, b);
  }
}

// An operation has `on_elements` and `on_vectors`.

struct First {
  static HWY_INLINE std::uint8_t on_elements(std::uint8_t a, std::uint8_t /*b*/) { return a; }
  template <class D, class V>
  static HWY_INLINE V on_vectors(D /*d*/, V a, V /*b*/) {
    return a;
  }
};

template <ReduceOp kOp, class T>
struct Reduce {
  static HWY_INLINE T on_elements(T a, T b) { return combine<kOp>(a, b); }
  template <class D, class V>
  static HWY_INLINE V on_vectors(D d, V a, V b) {
    return combine_lanes<kOp, T>(d, a, b);
  }
};

template <class T>
struct Mean {
  HWY_INLINE T on_elements(T a, T b) const { return weights.combine(a, b); }
  template <class D, class V>
  HWY_INLINE V on_vectors(D d, V a, V b) const {
    const V x = hn::Mul(a, hn::Set(d, weights.a));
    const V y = hn::Mul(b, hn::Set(d, weights.b));
    const V both = hn::Set(d, weights.both);
    const V sum = hn::Add(x, y);
    return hn::IfThenElse(hn::IsInf(sum), hn::Add(hn::Mul(x, both), hn::Mul(y, both)), hn::Mul(sum, both));
  }

  MeanWeights<T> weights;
};

/// Lanes of 16 bits are widened to floats, combined, and rounded back to nearest.
template <class Narrow, class Operation>
struct Widened {
  HWY_INLINE Narrow on_elements(Narrow a, Narrow b) const {
    return narrow<Narrow>(on_floats.on_elements(widen(a), widen(b)));
  }

  template <class D, class V>
  HWY_INLINE V on_vectors(D d, V a, V b) const {
    if constexpr (std::is_same_v<Narrow, BFloat16>) {
      const hn::Repartition<std::uint32_t, D> pairs;
      const auto x = hn::BitCast(pairs, a);
      const auto y = hn::BitCast(pairs, b);
      const auto upper = hn::Set(pairs, 0xffff0000);
      const auto odd = hn::And(in_upper_half(pairs, hn::And(x, upper), hn::And(y, upper)), upper);
      const auto even = hn::ShiftRight<16>(in_upper_half(pairs, hn::ShiftLeft<16>(x), hn::ShiftLeft<16>(y)));
      return hn::BitCast(d, hn::Or(odd, even));
    } else {
      const hn::Rebind<hwy::float16_t, D> halves;
      const hn::Rebind<float, D> floats;
      const auto x = hn::PromoteTo(floats, hn::BitCast(halves, a));
      const auto y = hn::PromoteTo(floats, hn::BitCast(halves, b));
      return hn::BitCast(d, hn::DemoteTo(halves, on_floats.on_vectors(floats, x, y)));
    }
  }

  /// A NaN made from such operands has a zero lower half, so rounding leaves it alone.
  template <class D, class V>
  HWY_INLINE V in_upper_half(D d, V a, V b) const {
    const hn::Rebind<float, D> floats;
    const V wide =
        hn::BitCast(d, on_floats.on_vectors(floats, hn::BitCast(floats, a), hn::BitCast(floats, b)));
    return hn::Add(hn::Add(wide, hn::Set(d, 0x7fff)), hn::And(hn::ShiftRight<16>(wide), hn::Set(d, 1)));
  }

  Operation on_floats;
};

}  // namespace collc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
