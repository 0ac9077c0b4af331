// Each reduction kernel beside a plain streaming add over the same memory,
// which is far larger than the cache.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>

#include "compiler/support/clock.h"
#include "runtime/check/rank_buffers.h"
#include "runtime/kernels/data_type.h"
#include "runtime/kernels/kernels.h"

namespace collc {
namespace {

constexpr std::size_t kBytes = 256 << 20;

/// This file is built with -O3, and on x86 this loop for each vector width, so the compiler does its best.
#if defined(__x86_64__)
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
void streaming_add(float* __restrict sum, const float* __restrict a, const float* __restrict b, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) sum[i] = a[i] + b[i];
}

template <class Action>
double seconds_of(Action action) {
  const double start = clock_seconds();
  action();
  return clock_seconds() - start;
}

void reduce(benchmark::State& state) {
  const auto type = static_cast<DataType>(state.range(0));
  const auto op = static_cast<ReduceOp>(state.range(1));
  const Pattern pattern(Collective(CollectiveKind::allreduce, 2, 1), kBytes / size_of(type), type, op, 1);
  static const std::array<PageBuffer, 3> kBuffers{PageBuffer(kBytes), PageBuffer(kBytes), PageBuffer(kBytes)};
  for (int i = 0; i < 3; ++i) pattern.fill_input(i % 2, kBuffers[i].data());
  const auto floats = [](int i) { return reinterpret_cast<float*>(kBuffers[i].data()); };

  const Kernel kernel = reduce_kernel(type, op);
  std::vector<double> ratios;
  for ([[maybe_unused]] auto iteration : state) {
    const double peer =
        seconds_of([&] { streaming_add(floats(2), floats(0), floats(1), kBytes / sizeof(float)); });
    const double ours = seconds_of(
        [&] { kernel(kBuffers[2].data(), nullptr, kBuffers[0].data(), kBuffers[1].data(), kBytes); });
    state.SetIterationTime(ours);
    ratios.push_back(peer / ours);
  }
  std::ranges::sort(ratios);
  state.counters["share_of_streaming_add"] = ratios[ratios.size() / 2];
  state.SetBytesProcessed(static_cast<std::int64_t>(3 * kBytes * ratios.size()));
  state.SetLabel(fmt::format("{} {}", name_of(type), name_of(op)));
}

void add_all_pairs(benchmark::internal::Benchmark* cases) {
  for (int type = 0; type < std::ssize(kTypeNames); ++type) {
    for (int op = 0; op < std::ssize(kOpNames); ++op) {
      if (static_cast<ReduceOp>(op) != ReduceOp::avg &&
          applies(static_cast<ReduceOp>(op), static_cast<DataType>(type)))
        cases->Args({type, op});
    }
  }
}

BENCHMARK(reduce)->Apply(add_all_pairs)->Iterations(9)->UseManualTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace collc
