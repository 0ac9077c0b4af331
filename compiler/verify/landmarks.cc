#include "compiler/verify/landmarks.h"

#include <algorithm>
#include <cstdint>

namespace collc {

void remove_ordered_through(const WaitOrder& graph, std::span<const Node> landmarks,
                            std::vector<NodePair>& pairs) {
  constexpr std::size_t kAtOnce = 64;
  for (std::size_t first = 0; first < landmarks.size() && !pairs.empty(); first += kAtOnce) {
    // By node: the landmarks before it, and those after it.
    std::vector<std::uint64_t> before(graph.size());
    for (std::size_t bit = 0; bit < std::min(kAtOnce, landmarks.size() - first); ++bit)
      before[landmarks[first + bit]] = std::uint64_t{1} << bit;
    std::vector<std::uint64_t> after = before;
    for (const Node node : graph.order()) {
      for (const Node awaited : graph.waits(node).all())
        before[node] |= awaited != kNoNode ? before[awaited] : 0;
    }
    std::for_each(graph.order().rbegin(), graph.order().rend(), [&](Node node) {
      for (const Node awaited : graph.waits(node).all()) {
        if (awaited != kNoNode) after[awaited] |= after[node];
      }
    });
    std::erase_if(pairs, [&](NodePair pair) { return (after[pair.earlier] & before[pair.later]) != 0; });
  }
}

}  // namespace collc
