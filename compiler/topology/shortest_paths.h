// Dijkstra's algorithm, for many short searches in one large graph: a search costs only what it visits.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "compiler/topology/fabric.h"

namespace collc {

/// The one-way links that leave each vertex, in the order of their cables.
class Adjacency {
 public:
  struct Edge {
    int link;
    int target;
  };

  /// Of the cables that `keeps`, or of all.
  explicit Adjacency(const Fabric& fabric, const std::function<bool(const Fabric::Cable&)>& keeps = {});

  int vertices() const { return static_cast<int>(first_.size()) - 1; }
  std::span<const Edge> of(int vertex) const {
    return {edges_.data() + first_[vertex], edges_.data() + first_[vertex + 1]};
  }

 private:
  std::vector<int> first_;
  std::vector<Edge> edges_;
};

class ShortestPaths {
 public:
  explicit ShortestPaths(const Adjacency& graph) : graph_(graph), labels_(graph.vertices()) {}

  /// `cost(vertex, edge)` may be kUnlimited. The search stops at the first vertex for which `is_last`.
  template <class Cost, class IsLast>
  void run(int source, const Cost& cost, const IsLast& is_last) {
    restart();
    improve(source, 0, -1);
    for (int vertex = settle_next(); vertex >= 0 && !is_last(vertex); vertex = settle_next()) {
      work_ += std::ssize(graph_.of(vertex)) + 1;
      for (const Adjacency::Edge& edge : graph_.of(vertex)) {
        const double distance = labels_[vertex].distance + cost(vertex, edge);
        if (distance < labels_[edge.target].distance) improve(edge.target, distance, edge.link);
      }
    }
  }
  template <class Cost>
  void run(int source, const Cost& cost) {
    run(source, cost, [](int /*vertex*/) { return false; });
  }

  /// The vertices that were settled, the nearest first.
  const std::vector<int>& order() const { return order_; }
  bool is_settled(int vertex) const { return labels_[vertex].position >= 0; }
  /// Only a settled vertex has a position, a distance and a way to it.
  int position(int vertex) const { return labels_[vertex].position; }
  double distance(int vertex) const { return labels_[vertex].distance; }
  int last_link(int vertex) const { return labels_[vertex].last_link; }
  /// From the source.
  std::vector<int> path_to(int vertex, const Fabric& fabric) const;
  /// The edges that all searches have looked at. Limits on it, unlike limits on time, keep results
  /// repeatable.
  std::int64_t work() const { return work_; }

 private:
  struct Label {
    double distance = kUnlimited;
    int last_link = -1;
    int position = -1;
  };

  void restart();
  void improve(int vertex, double distance, int link);
  /// -1 once there is none.
  int settle_next();

  const Adjacency& graph_;
  std::vector<Label> labels_;
  std::vector<int> order_;
  std::vector<std::pair<double, int>> heap_;
  std::int64_t work_ = 0;
};

}  // namespace collc
