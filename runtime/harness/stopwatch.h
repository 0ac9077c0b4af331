// Fair timing of collectives. Speed drifts on shared machines, so candidates take turns and we keep medians.
#pragma once

#include <cstring>
#include <functional>
#include <span>
#include <vector>

#include "runtime/core/consensus.h"

namespace collc::cli {

struct Candidate {
  std::function<void()> call;
  /// Rewritten before each call, as an application would.
  /// Else a peer that reads it in place finds it in its own cache.
  std::byte* input = nullptr;
};

/// Whose time a sample has, in the order of nccl-tests' numbers.
enum class OverRanks : std::uint8_t { first, mean, least, most };

struct Comparison {
  std::vector<Candidate> candidates;
  std::size_t input_bytes = 0;
  std::function<void()> barrier;
  std::size_t bytes = 0;
  int warmups = 0;
  int samples = 1;
  std::size_t calls_per_sample = 0;  ///< 0 for more, the shorter they are
  OverRanks over_ranks = OverRanks::most;
};

/// For each rival, the seconds of one call in each sample. Collective.
std::vector<std::vector<double>> time_comparison(const Comparison& comparison, Consensus& ranks);

double median(std::vector<double> values);
double median_ratio(std::span<const double> numerators, std::span<const double> denominators);
double geometric_mean(std::span<const double> values);

template <class Item>
std::string_view as_bytes(const std::vector<Item>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)};
}

template <class Item>
std::vector<Item> from_bytes(std::string_view bytes) {
  std::vector<Item> items(bytes.size() / sizeof(Item));
  if (!items.empty()) std::memcpy(items.data(), bytes.data(), items.size() * sizeof(Item));
  return items;
}

}  // namespace collc::cli
