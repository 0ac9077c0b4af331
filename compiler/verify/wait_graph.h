#pragma once

#include <array>
#include <vector>

#include "compiler/verify/step_numbers.h"

namespace collc {

/// Who waits for whom: lane order, dependencies, and send before receive.
class WaitGraph {
 public:
  /// What a step waits for directly; each may be kNoNode.
  struct Waits {
    Node lane;
    Node dependency;
    Node message;

    std::array<Node, 3> all() const { return {lane, dependency, message}; }
  };

  WaitGraph(const Schedule& schedule, const StepNumbers& numbers, const Matching& matching);

  const Schedule& schedule() const { return schedule_; }
  const StepNumbers& numbers() const { return numbers_; }
  const Waits& waits(Node node) const { return waits_[node]; }

  /// A short cycle in which each step waits for the next. If there is one, what follows ignores a wait of
  /// each cycle, and is good only for drawing.
  const std::vector<Node>& cycle() const { return cycle_; }
  /// Every step after all that it waits for.
  const std::vector<Node>& order() const { return order_; }
  /// The length of the longest chain of waits that ends here. It rises along every chain.
  int depth(Node node) const { return depth_[node]; }
  /// The number of messages in the chain with most of them that ends here.
  int round(Node node) const { return round_[node]; }
  int rounds() const;
  /// The least number of messages that every connection must be able to hold.
  int buffering() const;

 private:
  /// With room for `slots` messages, a send also waits for the receive of the message `slots` before it.
  std::vector<Node> waits_for_room(int slots) const;

  const Schedule& schedule_;
  const StepNumbers& numbers_;
  const Matching& matching_;
  std::vector<Waits> waits_;
  std::vector<Node> cycle_;
  std::vector<Node> order_;
  std::vector<int> depth_;
  std::vector<int> round_;
};

}  // namespace collc
