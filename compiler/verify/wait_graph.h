#pragma once

#include <vector>

#include "compiler/verify/step_numbers.h"

namespace collc {

/// Among the steps of a schedule: lane order, dependencies, and send before receive.
class WaitGraph : public WaitOrder {
 public:
  WaitGraph(const Schedule& schedule, const StepNumbers& numbers, const Matching& matching);

  const Schedule& schedule() const { return schedule_; }
  const StepNumbers& numbers() const { return numbers_; }
  /// The least number of messages that every connection must be able to hold.
  int buffering() const;

 private:
  /// With room for `slots` messages, a send also waits for the receive of the message `slots` before it.
  std::vector<Node> waits_for_room(int slots) const;

  const Schedule& schedule_;
  const StepNumbers& numbers_;
  const Matching& matching_;
};

}  // namespace collc
