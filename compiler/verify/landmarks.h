#pragma once

#include <span>

#include "compiler/verify/wait_order.h"

namespace collc {

struct NodePair {
  Node earlier;
  Node later;
};

/// Removes the pairs between which a chain of waits leads through one of the landmarks. A search for such a
/// chain may cross the whole graph for every pair, where this crosses it twice for 64 landmarks.
void remove_ordered_through(const WaitOrder& graph, std::span<const Node> landmarks,
                            std::vector<NodePair>& pairs);

}  // namespace collc
