#include "compiler/verify/wait_order.h"

#include <algorithm>
#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/depth_first_search.hpp>

namespace collc {
namespace {

using Digraph = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, boost::no_property,
                                                   boost::no_property, unsigned, unsigned>;

/// An edge leads from a node to one that it waits for. `extra` is empty, or has one more wait for each node.
Digraph make_digraph(const std::vector<WaitOrder::Waits>& waits, const std::vector<Node>& extra) {
  std::vector<std::pair<unsigned, unsigned>> edges;
  edges.reserve(2 * waits.size() + extra.size());
  for (unsigned node = 0; node < waits.size(); ++node) {
    for (const Node awaited : waits[node].all()) {
      if (awaited != kNoNode) edges.emplace_back(node, awaited);
    }
    if (!extra.empty() && extra[node] != kNoNode) edges.emplace_back(node, extra[node]);
  }
  return {boost::edges_are_sorted, edges.begin(), edges.end(), static_cast<unsigned>(waits.size()),
          static_cast<unsigned>(edges.size())};
}

struct Sorted {
  std::vector<Node> order;
  Node cycle_from = kNoNode;  ///< an edge that closes a cycle
  Node cycle_to = kNoNode;
};

struct SortVisitor : boost::default_dfs_visitor {
  void back_edge(Digraph::edge_descriptor edge, const Digraph& graph) const {
    if (sorted->cycle_from != kNoNode) return;
    sorted->cycle_from = static_cast<Node>(boost::source(edge, graph));
    sorted->cycle_to = static_cast<Node>(boost::target(edge, graph));
  }
  void finish_vertex(unsigned node, const Digraph& /*graph*/) const {
    sorted->order.push_back(static_cast<Node>(node));
  }

  Sorted* sorted = nullptr;
};

Sorted sort_topologically(const Digraph& graph) {
  Sorted sorted;
  sorted.order.reserve(boost::num_vertices(graph));
  SortVisitor visitor;
  visitor.sorted = &sorted;
  boost::depth_first_search(graph, boost::visitor(visitor));
  return sorted;
}

std::vector<Node> shortest_path(const Digraph& graph, Node from, Node to) {
  std::vector<unsigned> previous(boost::num_vertices(graph));
  const auto recorder = boost::record_predecessors(previous.data(), boost::on_tree_edge());
  boost::breadth_first_search(graph, from, boost::visitor(boost::make_bfs_visitor(recorder)));
  std::vector<Node> path{to};
  while (path.back() != from) path.push_back(static_cast<Node>(previous[path.back()]));
  std::ranges::reverse(path);
  return path;
}

}  // namespace

WaitOrder::WaitOrder(std::vector<Waits> waits) : waits_(std::move(waits)) {
  const Digraph graph = make_digraph(waits_, {});
  Sorted sorted = sort_topologically(graph);
  if (sorted.cycle_from != kNoNode) cycle_ = shortest_path(graph, sorted.cycle_to, sorted.cycle_from);
  order_ = std::move(sorted.order);
  depth_.resize(order_.size());
  round_.resize(order_.size());
  for (const Node node : order_) {
    for (const Node awaited : waits_[node].all()) {
      if (awaited == kNoNode) continue;
      depth_[node] = std::max(depth_[node], depth_[awaited] + 1);
      round_[node] = std::max(round_[node], round_[awaited] + (awaited == waits_[node].message ? 1 : 0));
    }
  }
}

int WaitOrder::rounds() const { return round_.empty() ? 0 : std::ranges::max(round_); }

bool WaitOrder::has_cycle_with(const std::vector<Node>& extra) const {
  return sort_topologically(make_digraph(waits_, extra)).cycle_from != kNoNode;
}

}  // namespace collc
