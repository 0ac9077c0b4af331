#include "compiler/verify/happens_before.h"

#include <algorithm>
#include <limits>

namespace collc {

HappensBefore::HappensBefore(const WaitOrder& graph, std::span<const int> lanes, int lane_count)
    : graph_(graph),
      lanes_(lanes),
      known_before_(graph.size(), kNoNode),
      visited_in_search_(graph.size()),
      wanted_(lane_count, kNoNode),
      reached_(lane_count, kNoNode) {}

void HappensBefore::remove_ordered(std::vector<Node>& earlier, Node later) {
  std::erase_if(earlier, [&](Node node) {
    if (lanes_[node] == lanes_[later]) return node <= later;
    const auto known = ordered_.find(lanes_of(node, later));
    return known != ordered_.end() && known->second.earlier >= node && known->second.later <= later;
  });
  if (earlier.empty()) return;

  lanes_wanted_ = 0;
  for (const Node node : earlier) {
    Node& wanted = wanted_[lanes_[node]];
    lanes_wanted_ += wanted == kNoNode ? 1 : 0;
    wanted = std::max(wanted, node);
    reached_[lanes_[node]] = kNoNode;
  }
  search(earlier, later);
  for (const Node node : earlier) wanted_[lanes_[node]] = kNoNode;

  const auto is_ordered = [&](Node node) { return reached_[lanes_[node]] >= node; };
  if (is_ordered(earlier[0])) known_before_[later] = earlier[0];
  for (const Node node : earlier) {
    if (is_ordered(node)) ordered_[lanes_of(node, later)] = {reached_[lanes_[node]], later};
  }
  std::erase_if(earlier, is_ordered);
}

void HappensBefore::reach(Node node) {
  const int lane = lanes_[node];
  if (wanted_[lane] == kNoNode) return;
  reached_[lane] = std::max(reached_[lane], node);
  if (node < wanted_[lane]) return;
  wanted_[lane] = kNoNode;
  --lanes_wanted_;
}

/// Breadth first, and along lanes and dependencies before any message, which settles nearly all pairs.
void HappensBefore::search(const std::vector<Node>& earlier, Node later) {
  int least_depth = std::numeric_limits<int>::max();
  for (const Node node : earlier) least_depth = std::min(least_depth, graph_.depth(node));

  ++searches_;
  std::vector<Node> queue{later};
  std::vector<Node> across_messages;
  const auto visit = [&](Node node) {
    if (node == kNoNode || graph_.depth(node) < least_depth || visited_in_search_[node] == searches_) return;
    visited_in_search_[node] = searches_;
    reach(node);
    if (known_before_[node] != kNoNode) reach(known_before_[node]);
    queue.push_back(node);
  };
  for (std::size_t next = 0; lanes_wanted_ > 0 && next < queue.size();) {
    const WaitOrder::Waits& waits = graph_.waits(queue[next++]);
    visit(waits.dependency);
    visit(waits.lane);
    if (waits.message != kNoNode) across_messages.push_back(waits.message);
    if (next < queue.size()) continue;
    std::ranges::for_each(across_messages, visit);
    across_messages.clear();
  }
  effort_ += std::ssize(queue);
}

}  // namespace collc
