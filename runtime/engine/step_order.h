#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "compiler/schedule/step.h"

namespace collc {

struct StepPosition {
  int lane;
  int step;

  bool operator==(const StepPosition&) const = default;
};

/// Which of a rank's steps are sure to come before which, by its lanes and dependencies alone.
class StepOrder {
 public:
  /// The order takes a number for each pair of a lane and a step.
  template <class Lanes>
  static bool is_affordable(const Lanes& lanes) {
    constexpr std::size_t kMostEntries = 1 << 22;
    std::size_t steps = 0;
    for (const auto& lane : lanes) steps += lane.steps.size();
    return steps * lanes.size() <= kMostEntries;
  }

  template <class Lanes>
  explicit StepOrder(const Lanes& lanes) : lanes_(lanes.size()), clocks_(lanes_) {
    for (bool moved = true; std::exchange(moved, false);) {
      for (std::size_t lane = 0; lane < lanes_; ++lane) {
        const auto& steps = lanes[lane].steps;
        while (steps_of(lane) < steps.size() && add_step(lane, steps[steps_of(lane)].after)) moved = true;
      }
    }
  }

  /// A step also precedes itself.
  bool precedes(StepPosition first, StepPosition second) const {
    return clocks_[second.lane][second.step * lanes_ + first.lane] > first.step;
  }

 private:
  std::size_t steps_of(std::size_t lane) const { return clocks_[lane].size() / lanes_; }

  /// False if the step that it waits for is still to be added.
  bool add_step(std::size_t lane, Dependency after) {
    if (after && clocks_[after.lane].size() <= after.step * lanes_) return false;
    std::vector<int>& clocks = clocks_[lane];
    const std::size_t first = clocks.size();
    for (std::size_t other = 0; other < lanes_; ++other) {
      const int own = first > 0 ? clocks[first - lanes_ + other] : 0;
      clocks.push_back(std::max(own, after ? clocks_[after.lane][after.step * lanes_ + other] : 0));
    }
    ++clocks[first + lane];
    return true;
  }

  std::size_t lanes_;
  /// Vector clocks, by lane and then by step and other lane: how many steps of that lane are done by then.
  std::vector<std::vector<int>> clocks_;
};

}  // namespace collc
