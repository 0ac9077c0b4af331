#include "runtime/kernels/kernels.h"

#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cmath>
#include <cstring>
#include <random>

#include "runtime/kernels/data_type.h"

namespace collc::test {
namespace {

template <class T>
T plainly(ReduceOp op, T a, T b) {
  const auto x = widen(a);
  const auto y = widen(b);
  using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, decltype(x)>;
  if (op == ReduceOp::min) return narrow<T>(std::min(x, y));
  if (op == ReduceOp::max) return narrow<T>(std::max(x, y));
  return narrow<T>(op == ReduceOp::prod ? Wrapping(x) * Wrapping(y) : Wrapping(x) + Wrapping(y));
}

template <class T>
void check_kernel(DataType type, ReduceOp op, Stores stores, std::size_t count, std::size_t misalignment) {
  std::mt19937_64 random(count);
  const auto draw = [&] {
    return std::is_integral_v<T> ? narrow<T>(random())
                                 : narrow<T>(std::normal_distribution(0.0, 40.0)(random));
  };
  const std::size_t bytes = count * sizeof(T);
  std::vector<std::vector<std::byte>> memory(5, std::vector(bytes + 128, std::byte{7}));
  const auto at = [&](int which) { return memory[which].data() + misalignment; };
  for (std::size_t i = 0; i < bytes; i += sizeof(T)) {
    const std::array<T, 2> operands{draw(), draw()};
    const T result = plainly(op, operands[0], operands[1]);
    std::memcpy(at(0) + i, &operands[0], sizeof(T));
    std::memcpy(at(1) + i, &operands[1], sizeof(T));
    std::memcpy(at(2) + i, &result, sizeof(T));
  }
  reduce_kernel(type, op, stores)(at(3), at(4), at(0), at(1), bytes);
  ASSERT_TRUE(memory[3] == memory[2] && memory[4] == memory[2])
      << name_of(type) << " " << name_of(op) << " " << count;
  copy_kernel(stores)(at(3), nullptr, at(1), nullptr, bytes);
  ASSERT_TRUE(memory[3] == memory[1]);
}

TEST(Kernels, MatchPlainArithmeticOnEveryInstructionSet) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    SCOPED_TRACE(hwy::TargetName(target));
    for (std::size_t type = 0; type < kTypeNames.size(); ++type) {
      for (const ReduceOp op : {ReduceOp::sum, ReduceOp::prod, ReduceOp::min, ReduceOp::max}) {
        for (const std::size_t count : {0, 1, 3, 17, 64, 333}) {
          visit_type(static_cast<DataType>(type), [&]<class T>(T) {
            check_kernel<T>(static_cast<DataType>(type), op, Stores::cached, count, 1);
            check_kernel<T>(static_cast<DataType>(type), op, Stores::streaming, count, 8);
            check_kernel<T>(static_cast<DataType>(type), op, Stores::streaming, count, 3);
          });
        }
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Kernels, GivePartnersTheSameBitsForZerosAndNaNs) {
  const std::vector<float> a{0.0F, -0.0F, NAN, 1, 0.0F};
  const std::vector<float> b{-0.0F, 0.0F, 1, NAN, -0.0F};
  for (const ReduceOp op : {ReduceOp::min, ReduceOp::max}) {
    std::vector<std::uint32_t> ab(a.size());
    std::vector<std::uint32_t> ba(a.size());
    const auto bytes = [](auto& values) {
      return reinterpret_cast<std::byte*>(const_cast<void*>(static_cast<const void*>(values.data())));
    };
    reduce_kernel(DataType::float32, op)(bytes(ab), nullptr, bytes(a), bytes(b), a.size() * sizeof(float));
    reduce_kernel(DataType::float32, op)(bytes(ba), nullptr, bytes(b), bytes(a), a.size() * sizeof(float));
    EXPECT_EQ(ab, ba);
    EXPECT_TRUE(std::isnan(std::bit_cast<float>(ab[2])));
  }
}

TEST(NarrowFloats, SurviveARoundTripAndRoundToEven) {
  for (std::uint32_t bits = 0; bits < 0x10000; ++bits) {
    const Float16 half{static_cast<std::uint16_t>(bits)};
    if (!std::isnan(widen(half))) {
      ASSERT_EQ(round_to_float16(widen(half)).bits, bits);
    }
  }
  EXPECT_EQ(widen(Float16{0x3c00}), 1);
  EXPECT_EQ(widen(round_to_float16(2049)), 2048);
  EXPECT_EQ(widen(round_to_float16(2051)), 2052);
  EXPECT_TRUE(std::isinf(widen(round_to_float16(65520))));
  EXPECT_EQ(widen(round_to_bfloat16(257)), 256);
  EXPECT_EQ(widen(round_to_bfloat16(259)), 260);
}

}  // namespace
}  // namespace collc::test
