// Who waits for whom, among nodes of any kind: the steps of a schedule, or the events of a GPU's threads.
#pragma once

#include <array>
#include <vector>

namespace collc {

using Node = int;
inline constexpr Node kNoNode = -1;

class WaitOrder {
 public:
  /// What a node waits for directly; each may be kNoNode.
  struct Waits {
    Node lane = kNoNode;
    Node dependency = kNoNode;
    Node message = kNoNode;

    std::array<Node, 3> all() const { return {lane, dependency, message}; }
    bool operator==(const Waits&) const = default;
  };

  explicit WaitOrder(std::vector<Waits> waits);

  int size() const { return static_cast<int>(waits_.size()); }
  const Waits& waits(Node node) const { return waits_[node]; }
  const std::vector<Waits>& all_waits() const { return waits_; }

  /// A short cycle in which each node waits for the next. If there is one, what follows ignores a wait of
  /// each cycle, and is good only for drawing.
  const std::vector<Node>& cycle() const { return cycle_; }
  /// Every node after all that it waits for.
  const std::vector<Node>& order() const { return order_; }
  /// The length of the longest chain of waits that ends here. It rises along every chain.
  int depth(Node node) const { return depth_[node]; }
  /// The number of messages in the chain with most of them that ends here.
  int round(Node node) const { return round_[node]; }
  int rounds() const;
  /// `extra` has one more wait for each node.
  bool has_cycle_with(const std::vector<Node>& extra) const;

 private:
  std::vector<Waits> waits_;
  std::vector<Node> cycle_;
  std::vector<Node> order_;
  std::vector<int> depth_;
  std::vector<int> round_;
};

}  // namespace collc
