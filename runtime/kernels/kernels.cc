#include "runtime/kernels/kernels.h"

#include <cstring>

#include "runtime/kernels/data_type.h"

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/kernels/kernels.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
// It must come second.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace collc::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// An operation is applied to vectors of lanes, and at the ends of a buffer to vectors of one lane.

struct First {
  template <class D, class V>
  static HWY_INLINE V apply(D /*d*/, V a, V /*b*/) {
    return a;
  }
};

struct Sum {
  template <class D, class V>
  static HWY_INLINE V apply(D /*d*/, V a, V b) {
    return hn::Add(a, b);
  }
};

struct Product {
  template <class D, class V>
  static HWY_INLINE V apply(D d, V a, V b) {
    using T = hn::TFromD<D>;
    if constexpr (!hwy::IsFloat<T>() && hn::MaxLanes(D()) == 1) {
      return hn::Set(d, static_cast<T>(std::uint64_t{hn::GetLane(a)} * hn::GetLane(b)));
    } else if constexpr (sizeof(T) == 1) {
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
};

/// Given a NaN or two zeros, x86 picks the second operand. Merging both orders makes that symmetric.
template <bool kLargest>
struct Extreme {
  template <class D, class V>
  static HWY_INLINE V apply(D /*d*/, V a, V b) {
    if constexpr (!hwy::IsFloat<hn::TFromD<D>>()) {
      return kLargest ? hn::Max(a, b) : hn::Min(a, b);
    } else {
      return kLargest ? hn::Or(hn::Max(a, b), hn::Max(b, a)) : hn::Or(hn::Min(a, b), hn::Min(b, a));
    }
  }
};

/// Lanes of 16 bits are widened to floats, combined, and rounded back to nearest.
template <class Narrow, class Operation>
struct Widened {
  template <class D, class V>
  static HWY_INLINE V apply(D d, V a, V b) {
    if constexpr (hn::MaxLanes(D()) == 1) {
      const hn::CappedTag<float, 1> one;
      const auto x = hn::Set(one, widen(Narrow{hn::GetLane(a)}));
      const auto y = hn::Set(one, widen(Narrow{hn::GetLane(b)}));
      return hn::Set(d, narrow<Narrow>(hn::GetLane(Operation::apply(one, x, y))).bits);
    } else if constexpr (std::is_same_v<Narrow, BFloat16>) {
      const hn::Repartition<std::uint32_t, D> pairs;
      const auto x = hn::BitCast(pairs, a);
      const auto y = hn::BitCast(pairs, b);
      const auto upper = hn::Set(pairs, 0xffff0000);
      const auto odd = hn::And(in_upper_half(pairs, hn::And(x, upper), hn::And(y, upper)), upper);
      const auto even = hn::ShiftRight<16>(in_upper_half(pairs, hn::ShiftLeft<16>(x), hn::ShiftLeft<16>(y)));
      return hn::BitCast(d, hn::Or(odd, even));
    } else {
      return as_halves(d, a, b);
    }
  }

  /// A NaN made from such operands has a zero lower half, so rounding leaves it alone.
  template <class D, class V>
  static HWY_INLINE V in_upper_half(D d, V a, V b) {
    const hn::Rebind<float, D> floats;
    const V wide = hn::BitCast(d, Operation::apply(floats, hn::BitCast(floats, a), hn::BitCast(floats, b)));
    return hn::Add(hn::Add(wide, hn::Set(d, 0x7fff)), hn::And(hn::ShiftRight<16>(wide), hn::Set(d, 1)));
  }

  template <class D, class V>
  static HWY_INLINE V as_halves(D d, V a, V b) {
    const hn::Rebind<hwy::float16_t, D> halves;
    const hn::Rebind<float, D> floats;
    const auto x = hn::PromoteTo(floats, hn::BitCast(halves, a));
    const auto y = hn::PromoteTo(floats, hn::BitCast(halves, b));
    return hn::BitCast(d, hn::DemoteTo(halves, Operation::apply(floats, x, y)));
  }
};

/// Where no instruction converts halves, Highway's stand-in truncates. There we go lane by lane.
constexpr bool kConvertsHalves = (HWY_TARGET & (HWY_AVX2 | HWY_AVX3 | HWY_AVX3_DL | HWY_NEON)) != 0;

template <class T, class Operation>
HWY_INLINE void one_by_one(std::byte* dst, std::byte* twin, const std::byte* a, const std::byte* b,
                           std::size_t begin, std::size_t end) {
  const hn::CappedTag<T, 1> one;
  for (std::size_t i = begin; i < end; i += sizeof(T)) {
    T x;
    T y;
    std::memcpy(&x, a + i, sizeof(T));
    std::memcpy(&y, b + i, sizeof(T));
    const T result = hn::GetLane(Operation::apply(one, hn::Set(one, x), hn::Set(one, y)));
    std::memcpy(dst + i, &result, sizeof(T));
    if (twin != nullptr) std::memcpy(twin + i, &result, sizeof(T));
  }
}

template <class T, class Operation, Stores kStores, class D>
HWY_INLINE std::size_t by_vectors(D d, std::byte* dst, std::byte* twin, const std::byte* a,
                                  const std::byte* b, std::size_t i, std::size_t end) {
  const hn::Repartition<std::uint8_t, D> bytes;
  const auto at = [](auto* pointer) {
    return reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(pointer));
  };
  for (const std::size_t step = hn::Lanes(bytes); i + step <= end; i += step) {
    const auto x = hn::BitCast(d, hn::LoadU(bytes, at(a + i)));
    const auto y = hn::BitCast(d, hn::LoadU(bytes, at(b + i)));
    const auto result = hn::BitCast(bytes, Operation::apply(d, x, y));
    if constexpr (kStores == Stores::streaming) {
      hn::Stream(result, bytes, at(dst + i));
    } else {
      hn::StoreU(result, bytes, at(dst + i));
    }
    if (twin != nullptr) hn::StoreU(result, bytes, at(twin + i));
  }
  return i;
}

template <class T, class Operation, Stores kStores, bool kVectors = HWY_TARGET != HWY_SCALAR,
          int kLog2Width = 0>
void run(std::byte* dst, std::byte* twin, const std::byte* a, const std::byte* b, std::size_t bytes) {
  if constexpr (std::is_same_v<Operation, First>) b = a;
  std::size_t done = 0;
  if constexpr (kVectors) {
    const hn::ScalableTag<T, kLog2Width> d;
    const std::size_t to_alignment = -reinterpret_cast<std::uintptr_t>(dst) % (hn::Lanes(d) * sizeof(T));
    if (kStores == Stores::streaming && to_alignment % sizeof(T) == 0 && to_alignment < bytes) {
      one_by_one<T, Operation>(dst, twin, a, b, 0, to_alignment);
      done = by_vectors<T, Operation, kStores>(d, dst, twin, a, b, to_alignment, bytes);
      hwy::FlushStream();
    } else {
      done = by_vectors<T, Operation, Stores::cached>(d, dst, twin, a, b, 0, bytes);
    }
    done = by_vectors<T, Operation, Stores::cached>(hn::CappedTag<T, 8 / sizeof(T)>(), dst, twin, a, b, done,
                                                    bytes);
  }
  one_by_one<T, Operation>(dst, twin, a, b, done, bytes);
}

template <class T, class Operation, Stores kStores>
Kernel kernel_for() {
  if constexpr (std::is_same_v<T, Float16>) {
    constexpr int kHalfVector = -1;  // it widens to a whole one
    return run<std::uint16_t, Widened<T, Operation>, kStores, kConvertsHalves, kHalfVector>;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return run<std::uint16_t, Widened<T, Operation>, kStores>;
  } else if constexpr (std::is_integral_v<T> &&
                       (std::is_same_v<Operation, Sum> || std::is_same_v<Operation, Product>)) {
    return run<std::make_unsigned_t<T>, Operation, kStores>;  // the same bits, and overflow is defined
  } else {
    return run<T, Operation, kStores>;
  }
}

template <class T, class Operation>
Kernel kernel_for(Stores stores) {
  return stores == Stores::cached ? kernel_for<T, Operation, Stores::cached>()
                                  : kernel_for<T, Operation, Stores::streaming>();
}

/// The C library's copy writes whole lines without fetching them first, which doubles the speed into a slot
/// that another core has read. But on some processors it crawls if `dst` is just past `src`, modulo a page.
void copy_cached(std::byte* dst, std::byte* twin, const std::byte* src, const std::byte* /*unused*/,
                 std::size_t bytes) {
  constexpr std::size_t kLeastBytes = 2048;
  constexpr std::size_t kPage = 4096;
  constexpr std::size_t kTooClose = 256;
  const auto suits = [&](const std::byte* to) {
    const std::size_t distance =
        (reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(src)) % kPage;
    return to != src && (distance == 0 || distance >= kTooClose);
  };
  if (bytes < kLeastBytes || !suits(dst) || (twin != nullptr && !suits(twin))) {
    return run<std::uint8_t, First, Stores::cached>(dst, twin, src, src, bytes);
  }
  std::memcpy(dst, src, bytes);
  if (twin != nullptr) std::memcpy(twin, src, bytes);
}

Kernel choose_copy(Stores stores) {
  return stores == Stores::cached ? copy_cached : run<std::uint8_t, First, Stores::streaming>;
}

Kernel choose_reduce(DataType type, ReduceOp op, Stores stores) {
  return visit_type(type, [&]<class T>(T) {
    if (op == ReduceOp::prod) return kernel_for<T, Product>(stores);
    if (op == ReduceOp::min) return kernel_for<T, Extreme<false>>(stores);
    if (op == ReduceOp::max) return kernel_for<T, Extreme<true>>(stores);
    return kernel_for<T, Sum>(stores);
  });
}

}  // namespace
}  // namespace collc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace collc {

HWY_EXPORT(choose_copy);
HWY_EXPORT(choose_reduce);

Kernel copy_kernel(Stores stores) { return HWY_DYNAMIC_DISPATCH(choose_copy)(stores); }

Kernel reduce_kernel(DataType type, ReduceOp op, Stores stores) {
  return HWY_DYNAMIC_DISPATCH(choose_reduce)(type, op, stores);
}

void divide(std::byte* data, std::size_t bytes, DataType type, int divisor) {
  visit_type(type, [&]<class T>(T value) {
    for (std::size_t i = 0; i < bytes; i += sizeof(T)) {
      std::memcpy(&value, data + i, sizeof(T));
      using Wide = decltype(widen(value) + 0);
      value = narrow<T>(widen(value) / static_cast<Wide>(divisor));
      std::memcpy(data + i, &value, sizeof(T));
    }
  });
}

}  // namespace collc
#endif
