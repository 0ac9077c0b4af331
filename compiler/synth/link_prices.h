// A link's price grows exponentially with the time that its load takes, so cheap choices relieve the busiest.
#pragma once

#include <span>
#include <vector>

namespace collc {

class LinkPrices {
 public:
  /// Loads are whole units, and `capacities` are units a second. `goal` is the time to aim for.
  LinkPrices(std::vector<double> capacities, double goal);

  /// Of one more unit. It is never 0.
  double of(int link) const { return prices_[link]; }
  double of(std::span<const int> links) const {
    double sum = kLeastPrice;
    for (const int link : links) sum += prices_[link];
    return sum;
  }
  /// Routing a unit returns what it cost.
  double add(std::span<const int> links);
  double remove(std::span<const int> links);

  double peak() const;
  /// Whether one of them takes longer than the goal.
  bool is_overloaded(std::span<const int> links) const;

  /// Between passes: makes prices steeper, and raises those of links that stay overloaded.
  void sharpen();

 private:
  static constexpr double kLeastPrice = 1e-200;

  void reprice(int link);
  void reprice_all();

  std::vector<double> capacities_;
  std::vector<int> loads_;
  std::vector<double> limits_;  ///< the loads that take as long as the goal
  std::vector<double> slopes_;
  std::vector<double> log_scales_;
  std::vector<double> history_;
  std::vector<double> prices_;
  double optimum_;
  double goal_;
  double least_peak_;
  double exponent_;
};

}  // namespace collc
