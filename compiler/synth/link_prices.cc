#include "compiler/synth/link_prices.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace collc {
namespace {

constexpr double kFirstExponent = 4;
constexpr double kGrowth = 4.0 / 3;
constexpr double kLastExponent = 1000;
/// Logarithms of prices: for one unit, for one pass over the goal, and in all.
constexpr double kSteepest = 2;
constexpr double kSurcharge = 0.4;
constexpr double kLargestLog = 400;

}  // namespace

LinkPrices::LinkPrices(std::vector<double> capacities, double goal)
    : capacities_(std::move(capacities)),
      loads_(capacities_.size()),
      limits_(loads_.size()),
      slopes_(loads_.size()),
      log_scales_(loads_.size()),
      history_(loads_.size()),
      prices_(loads_.size()),
      optimum_(goal),
      goal_(goal),
      least_peak_(std::numeric_limits<double>::infinity()),
      exponent_(kFirstExponent) {
  reprice_all();
}

void LinkPrices::reprice(int link) {
  const double log = log_scales_[link] + slopes_[link] * (loads_[link] + 1 - limits_[link]);
  prices_[link] = std::exp(std::clamp(log, -kLargestLog, kLargestLog));
}

void LinkPrices::reprice_all() {
  for (int link = 0; link < std::ssize(loads_); ++link) {
    if (std::isinf(capacities_[link])) continue;
    limits_[link] = capacities_[link] * goal_;
    slopes_[link] = exponent_ / limits_[link];
    // Once a single unit multiplies the price, only whole units matter, and steeper prices would freeze them.
    if (slopes_[link] > kSteepest) {
      slopes_[link] = kSteepest;
      limits_[link] = std::floor(limits_[link] * (1 + 1e-9));
    }
    log_scales_[link] = history_[link] + std::log(-std::expm1(-slopes_[link]));
    reprice(link);
  }
}

double LinkPrices::add(std::span<const int> links) {
  const double price = of(links);
  for (const int link : links) {
    ++loads_[link];
    reprice(link);
  }
  return price;
}

double LinkPrices::remove(std::span<const int> links) {
  for (const int link : links) {
    --loads_[link];
    reprice(link);
  }
  return of(links);
}

double LinkPrices::peak() const {
  double most = 0;
  for (std::size_t link = 0; link < loads_.size(); ++link)
    most = std::max(most, loads_[link] / capacities_[link]);
  return most;
}

bool LinkPrices::is_overloaded(std::span<const int> links) const {
  return std::ranges::any_of(links, [&](int link) { return loads_[link] > limits_[link] * (1 + 1e-9); });
}

void LinkPrices::sharpen() {
  exponent_ = std::min(exponent_ * kGrowth, kLastExponent);
  least_peak_ = std::min(least_peak_, peak());
  for (int link = 0; link < std::ssize(loads_); ++link) {
    if (loads_[link] > capacities_[link] * goal_ * (1 + 1e-9)) history_[link] += kSurcharge;
  }
  // Where the optimum is out of reach, a goal that far off would make all links look alike.
  constexpr double kMostShortfall = 20;
  goal_ = std::max(optimum_, least_peak_ / (1 + kMostShortfall / exponent_));
  reprice_all();
}

}  // namespace collc
