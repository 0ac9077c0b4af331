#include "runtime/harness/stopwatch.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/support/clock.h"
#include "runtime/kernels/kernels.h"

namespace collc::cli {
namespace {

/// A short call takes less than ranks differ in leaving a barrier, so a sample has many, back to back.
std::size_t calls_per_sample(std::size_t bytes) {
  constexpr std::size_t kMost = 32;
  constexpr std::size_t kLongCallBytes = 64 << 10;
  return std::clamp<std::size_t>(kLongCallBytes / std::max<std::size_t>(bytes, 1), 1, kMost);
}

double take_sample(const Comparison& comparison, const Candidate& candidate) {
  const std::size_t calls =
      comparison.calls_per_sample > 0 ? comparison.calls_per_sample : calls_per_sample(comparison.bytes);
  const auto rewrite_input = [&, copy = copy_kernel()] {
    copy(candidate.input, nullptr, candidate.input, nullptr, comparison.input_bytes);
  };
  rewrite_input();
  comparison.barrier();
  const double start = clock_seconds();
  candidate.call();
  for (std::size_t call = 1; call < calls; ++call) {
    rewrite_input();
    candidate.call();
  }
  const double seconds = (clock_seconds() - start) / static_cast<double>(calls);
  // Where ranks share a processor, our rewriting must not slow a peer that is still being timed.
  comparison.barrier();
  return seconds;
}

double combined(const std::vector<double>& by_rank, OverRanks how) {
  if (how == OverRanks::mean)
    return std::reduce(by_rank.begin(), by_rank.end()) / static_cast<double>(by_rank.size());
  return how == OverRanks::first   ? by_rank[0]
         : how == OverRanks::least ? std::ranges::min(by_rank)
                                   : std::ranges::max(by_rank);
}

}  // namespace

std::vector<std::vector<double>> time_comparison(const Comparison& comparison, Consensus& ranks) {
  const std::size_t candidates = comparison.candidates.size();
  for (const Candidate& candidate : comparison.candidates) {
    for (int i = 0; i < comparison.warmups; ++i) candidate.call();
  }
  std::vector<std::vector<double>> seconds(candidates);
  for (int sample = 0; sample < comparison.samples; ++sample) {
    for (std::size_t turn = 0; turn < candidates; ++turn) {
      const std::size_t candidate = (turn + sample) % candidates;
      seconds[candidate].push_back(take_sample(comparison, comparison.candidates[candidate]));
    }
  }
  for (std::vector<double>& samples : seconds) {
    std::vector<std::vector<double>> by_rank(samples.size());
    for (const std::string& bytes : ranks.allgather(as_bytes(samples))) {
      auto sample = by_rank.begin();
      for (const double each : from_bytes<double>(bytes)) sample++->push_back(each);
    }
    std::ranges::transform(by_rank, samples.begin(),
                           [&](const auto& times) { return combined(times, comparison.over_ranks); });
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
