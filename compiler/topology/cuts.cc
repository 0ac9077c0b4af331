#include "compiler/topology/cuts.h"

#include <fmt/ranges.h>

#include <boost/pending/disjoint_sets.hpp>
#include <cmath>
#include <numeric>
#include <utility>

#include "compiler/support/text.h"
#include "compiler/support/units.h"

namespace collc {
namespace {

constexpr double kSlack = 1 - 1e-9;

bool has_limited_memory(const Routes& routes) {
  return routes.network().ranks_per_node > 1 && routes.network().shared_memory.bandwidth != kUnlimited;
}

std::vector<int> vertices_of_ranks(const Routes& routes) {
  std::vector<int> vertices = routes.nodes();
  if (has_limited_memory(routes)) std::iota(vertices.begin(), vertices.end(), routes.fabric().vertices());
  return vertices;
}

/// A rank's messages to other nodes do not pass its shared memory, so its cable has the node's bandwidth too.
Fabric with_shared_memory(const Routes& routes, bool at_reached_rates) {
  Fabric fabric = routes.fabric();
  for (int link = 0; at_reached_rates && link < fabric.links(); link += 2)
    fabric.cables[link / 2].bandwidth = routes.links()[link].bandwidth;
  if (!has_limited_memory(routes)) return fabric;
  const std::vector<int>& nodes = routes.nodes();
  std::vector<double> of_wires(fabric.vertices());
  for (int link = 0; nodes.front() != nodes.back() && link < fabric.links(); ++link)
    of_wires[fabric.source_of(link)] += fabric.cables[link / 2].bandwidth;
  for (int rank = 0; rank < routes.ranks(); ++rank) {
    fabric.cables.push_back({fabric.vertices(), nodes[rank], 0,
                             routes.network().shared_memory.bandwidth + of_wires[nodes[rank]]});
    fabric.names.push_back(fmt::format("rank {}", rank));
  }
  return fabric;
}

/// The cables of these switches, and of all that they reach through switches, get this bandwidth.
Fabric with_cables_round(std::span<const int> switches, double bandwidth, Fabric fabric) {
  boost::disjoint_sets_with_storage<> fabrics(fabric.vertices());
  for (const int vertex : switches) fabrics.union_set(switches[0], vertex);
  for (const Fabric::Cable& cable : fabric.cables) {
    if (std::min(cable.a, cable.b) >= fabric.nodes) fabrics.union_set(cable.a, cable.b);
  }
  for (Fabric::Cable& cable : fabric.cables) {
    if (fabrics.find_set(std::max(cable.a, cable.b)) == fabrics.find_set(switches[0]))
      cable.bandwidth = bandwidth;
  }
  return fabric;
}

Fabric rounded_down(Fabric fabric, double unit) {
  constexpr double kTrace = 1e-6;  // so that the network stays connected
  if (unit == 0) return fabric;
  for (Fabric::Cable& cable : fabric.cables)
    cable.bandwidth = unit * std::max(std::floor(cable.bandwidth / unit / kSlack), kTrace);
  return fabric;
}

double sum_of_bandwidths(const std::vector<Cut>& cuts) {
  return std::accumulate(cuts.begin(), cuts.end(), 0.0,
                         [](double sum, const Cut& cut) { return sum + cut.bandwidth; });
}

}  // namespace

Cuts::Cuts(const Routes& routes, double unit, bool at_reached_rates)
    : Cuts(rounded_down(with_shared_memory(routes, at_reached_rates), unit), vertices_of_ranks(routes)) {}

Cuts::Cuts(Fabric fabric, std::vector<int> vertex_of)
    : vertex_of_(std::move(vertex_of)),
      fabric_(std::move(fabric)),
      graph_(fabric_),
      flow_(fabric_, graph_),
      terminals_(vertex_of_),
      is_inside_(fabric_.vertices()) {
  terminals_.erase(std::unique(terminals_.begin(), terminals_.end()), terminals_.end());
}

Cut Cuts::cut_round(std::vector<int> vertices) {
  Cut cut{std::move(vertices), 0};
  for (const int vertex : cut.vertices) is_inside_[vertex] = true;
  for (const int vertex : cut.vertices) {
    for (const Adjacency::Edge& edge : graph_.of(vertex))
      cut.bandwidth += is_inside_[edge.target] ? 0 : fabric_.cables[edge.link / 2].bandwidth;
  }
  for (const int vertex : cut.vertices) is_inside_[vertex] = false;
  return cut;
}

void Cuts::make_terminals_sources() {
  flow_.reset();
  for (const int terminal : terminals_) flow_.set_supply(terminal, kUnlimited);
}

// Flow that is left from other groups starts and ends at terminals, so it moves no minimum cut.
Cut Cuts::cut_round_ranks(std::span<const int> ranks) {
  if (!std::exchange(are_terminals_sources_, true)) make_terminals_sources();
  for (const int rank : ranks) flow_.set_supply(vertex_of(rank), 0);
  std::vector<int> vertices;
  for (const int rank : ranks) {
    if (is_inside_[vertex_of(rank)]) continue;
    flow_.pull(vertex_of(rank), kUnlimited);
    for (const int vertex : flow_.sink_side()) {
      if (!is_inside_[vertex]) is_inside_[vertices.emplace_back(vertex)] = true;
    }
  }
  for (const int rank : ranks) flow_.set_supply(vertex_of(rank), kUnlimited);
  Cut cut = cut_round(std::move(vertices));
  return cut.bandwidth > 0 ? cut : Cut{};
}

// Dinkelbach's method. If each vertex supplies its weight at some rate, and a sink cannot get it all, the cut
// that stops it gives a lower rate. A sink that has passed is in no cut still to be found, so it is a source.
Cut Cuts::densest(const std::vector<double>& weights, std::span<const int> sinks) {
  are_terminals_sources_ = false;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  Cut densest;
  double rate = kUnlimited;
  const auto improves = [&](std::vector<int> vertices) {
    double outside = total;
    for (const int vertex : vertices) outside -= weights[vertex];
    Cut cut = cut_round(std::move(vertices));
    if (outside <= total * 1e-12 || cut.bandwidth / outside >= rate * (1 - 1e-12)) return false;
    rate = cut.bandwidth / outside;
    densest = std::move(cut);
    return true;
  };
  const auto restart = [&](std::span<const int> passed) {
    flow_.reset();
    for (const int terminal : terminals_) flow_.set_supply(terminal, rate * weights[terminal]);
    for (const int sink : passed) flow_.set_supply(sink, kUnlimited);
  };
  for (const int sink : sinks) improves({sink});
  if (rate == kUnlimited) return densest;
  restart({});
  for (std::size_t i = 0; i < sinks.size(); ++i) {
    while (!flow_.pull(sinks[i], rate * total * kSlack) && improves(flow_.sink_side()))
      restart(sinks.first(i));
    flow_.set_supply(sinks[i], kUnlimited);
  }
  return densest;
}

/// The least sum of bandwidths, less `reward` for each group. This is the greedy algorithm for a Dilworth
/// truncation: each terminal in turn joins the earlier groups that lie on its side of a minimum cut.
std::vector<Cut> Cuts::cheapest_partition(double reward) {
  are_terminals_sources_ = false;
  make_terminals_sources();
  boost::disjoint_sets_with_storage<> groups(fabric_.vertices());
  for (const int terminal : terminals_) {
    flow_.set_supply(terminal, 0);
    flow_.pull(terminal, kUnlimited);
    for (const int vertex : flow_.sink_side()) groups.union_set(terminal, vertex);
    flow_.set_supply(terminal, reward);
  }
  std::vector<std::vector<int>> members(fabric_.vertices());
  for (int vertex = 0; vertex < fabric_.vertices(); ++vertex)
    members[groups.find_set(vertex)].push_back(vertex);
  std::vector<Cut> partition;
  for (const int terminal : terminals_) {
    std::vector<int>& group = members[groups.find_set(terminal)];
    if (!group.empty()) partition.push_back(cut_round(std::exchange(group, {})));
  }
  return partition;
}

std::vector<Cut> Cuts::weakest_partition(std::span<const int> binding_switches) {
  std::vector<Cut> weakest;
  if (!binding_switches.empty()) {
    double beyond_any_cut = 0;
    for (const Fabric::Cable& cable : fabric_.cables) beyond_any_cut += 4 * cable.bandwidth;
    weakest =
        Cuts(with_cables_round(binding_switches, beyond_any_cut, fabric_), vertex_of_).weakest_partition();
    return sum_of_bandwidths(weakest) < beyond_any_cut ? weakest : std::vector<Cut>();
  }
  if (terminals_.size() < 2) return weakest;
  const auto strength = [](const std::vector<Cut>& cuts) {
    return cuts.size() < 2 ? kUnlimited : sum_of_bandwidths(cuts) / static_cast<double>(cuts.size() - 1);
  };
  for (const int terminal : terminals_) weakest.push_back(cut_round({terminal}));
  for (;;) {
    std::vector<Cut> next = cheapest_partition(strength(weakest) * kSlack);
    if (strength(next) >= strength(weakest) * kSlack) return weakest;
    weakest = std::move(next);
  }
}

std::string Cuts::describe(const Cut& cut) const {
  constexpr int kMostNamed = 3;
  std::vector<bool> is_inside(fabric_.vertices());
  for (const int vertex : cut.vertices) is_inside[vertex] = true;
  std::array<std::vector<int>, 2> sides;
  for (int rank = 0; rank < std::ssize(vertex_of_); ++rank)
    sides[is_inside[vertex_of(rank)] ? 0 : 1].push_back(rank);
  const std::vector<int>& ranks = sides[sides[0].size() <= sides[1].size() ? 0 : 1];
  std::vector<std::string> names;
  int cables = 0;
  for (const Fabric::Cable& cable : fabric_.cables) {
    if (is_inside[cable.a] != is_inside[cable.b] && ++cables <= kMostNamed)
      names.push_back(
          fmt::format("{} - {}", printable(fabric_.names[cable.a]), printable(fabric_.names[cable.b])));
  }
  return fmt::format("the cut around rank{} {}: {} on {}{}", ranks.size() == 1 ? "" : "s", listed(ranks),
                     format_rate(cut.bandwidth), fmt::join(names, ", "),
                     cables > kMostNamed ? fmt::format(" and {} more", cables - kMostNamed) : "");
}

std::string Cuts::describe(const std::vector<Cut>& partition) const {
  const Cut& least = *std::ranges::min_element(partition, {}, &Cut::bandwidth);
  if (partition.size() == 2) return describe(least);
  return fmt::format("the links out of {} of ranks, {} in all; the narrowest is {}",
                     counted(std::ssize(partition), "group"), format_rate(sum_of_bandwidths(partition)),
                     describe(least));
}

}  // namespace collc
