#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "compiler/verify/wait_order.h"

namespace collc {

/// Answers "does a chain of waits lead from this node back to those?" by searching on demand.
/// A table of all pairs, or a vector clock for each node, would not fit in memory.
class HappensBefore {
 public:
  /// `lanes` has each node's. Along a lane, nodes rise, and each waits for the one before.
  HappensBefore(const WaitOrder& graph, std::span<const int> lanes, int lane_count);

  /// Removes from `earlier` all that must finish before `later` starts.
  void remove_ordered(std::vector<Node>& earlier, Node later);
  /// Saves memory, once the lanes so far are done with.
  void forget_lanes() { ordered_ = {}; }
  /// Of all searches, in nodes.
  std::int64_t effort() const { return effort_; }

 private:
  struct Ordered {
    Node earlier;
    Node later;
  };

  void search(const std::vector<Node>& earlier, Node later);
  std::int64_t lanes_of(Node earlier, Node later) const {
    return std::int64_t{lanes_[earlier]} << 32 | lanes_[later];
  }
  void reach(Node node);

  const WaitOrder& graph_;
  std::span<const int> lanes_;

  /// For each node, one that an earlier search found to precede it. When many nodes read what one wrote,
  /// this lets each search stop at the reader before it.
  std::vector<Node> known_before_;
  std::vector<int> visited_in_search_;
  int searches_ = 0;
  /// For each lane: the last node that we look for and have not found, and the last node that we reached.
  std::vector<Node> wanted_;
  std::vector<Node> reached_;
  int lanes_wanted_ = 0;
  /// For two lanes: the latest pair of their nodes that was found to be in order.
  std::unordered_map<std::int64_t, Ordered> ordered_;
  std::int64_t effort_ = 0;
};

}  // namespace collc
