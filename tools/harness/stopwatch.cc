#include "tools/harness/stopwatch.h"

#include <algorithm>
#include <cmath>

#include "runtime/engine/clock.h"
#include "runtime/engine/kernels.h"

namespace collc::cli {
namespace {

/// A short call takes less than ranks differ in leaving a barrier, so a sample has many, back to back.
std::size_t calls_per_sample(std::size_t bytes) {
  constexpr std::size_t kMost = 32;
  constexpr std::size_t kLongCallBytes = 64 << 10;
  return std::clamp<std::size_t>(kLongCallBytes / std::max<std::size_t>(bytes, 1), 1, kMost);
}

double take_sample(const Contest& contest, const Rival& rival) {
  const std::size_t calls = calls_per_sample(contest.bytes);
  const auto rewrite_input = [&, copy = copy_kernel()] {
    copy(rival.input, nullptr, rival.input, nullptr, contest.input_bytes);
  };
  rewrite_input();
  contest.barrier();
  const double start = clock_seconds();
  rival.call();
  for (std::size_t call = 1; call < calls; ++call) {
    rewrite_input();
    rival.call();
  }
  const double seconds = (clock_seconds() - start) / static_cast<double>(calls);
  // Where ranks share a processor, our rewriting must not slow a peer that is still being timed.
  contest.barrier();
  return seconds;
}

}  // namespace

std::vector<std::vector<double>> time_contest(const Contest& contest, Bootstrap& bootstrap) {
  const std::size_t rivals = contest.rivals.size();
  for (const Rival& rival : contest.rivals) {
    for (int i = 0; i < contest.warmups; ++i) rival.call();
  }
  std::vector<std::vector<double>> seconds(rivals);
  for (int sample = 0; sample < contest.samples; ++sample) {
    for (std::size_t turn = 0; turn < rivals; ++turn) {
      const std::size_t rival = (turn + sample) % rivals;
      seconds[rival].push_back(take_sample(contest, contest.rivals[rival]));
    }
  }
  for (std::vector<double>& slowest : seconds) {
    for (const std::string& bytes : bootstrap.allgather(as_bytes(slowest))) {
      std::ranges::transform(slowest, from_bytes<double>(bytes), slowest.begin(),
                             [](double a, double b) { return std::max(a, b); });
    }
  }
  return seconds;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double median_ratio(std::span<const double> numerators, std::span<const double> denominators) {
  std::vector<double> ratios(numerators.size());
  std::ranges::transform(numerators, denominators, ratios.begin(), std::divides());
  return median(std::move(ratios));
}

double geometric_mean(std::span<const double> values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

}  // namespace collc::cli
