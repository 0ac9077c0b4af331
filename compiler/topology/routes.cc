#include "compiler/topology/routes.h"

#include <fmt/core.h>

#include <boost/pending/disjoint_sets.hpp>
#include <set>
#include <unordered_map>

#include "collc/error.h"
#include "compiler/support/text.h"
#include "compiler/topology/domains.h"
#include "compiler/topology/layout.h"

namespace collc {
namespace {

std::vector<int> place_ranks(const Network& network, const Fabric& fabric, int ranks) {
  const std::vector<int> nodes = usable_nodes(network, fabric);
  const std::int64_t room = std::ssize(nodes) * network.ranks_per_node;
  if (ranks > room) {
    const auto enough_hosts = [&] {
      const int step = network.hosts_per_copy();
      return ((ranks - 1) / (room * step / network.hosts) + 1) * step;
    };
    throw UsageError(fmt::format(
        "{} has {} of {}, too few for {}{}", printable(network.name), counted(std::ssize(nodes), "node"),
        counted(network.ranks_per_node, "rank"), counted(ranks, "rank"),
        network.can_grow() && room > 0 ? fmt::format("; --hosts {} gives enough", enough_hosts()) : ""));
  }
  std::vector<int> node_of(ranks);
  for (int rank = 0; rank < ranks; ++rank) node_of[rank] = nodes[rank / network.ranks_per_node];
  return node_of;
}

Network with_hosts_for(Network network, const std::vector<Seat>& seats) {
  if (network.can_grow())
    network.hosts = std::max(network.hosts, std::ranges::max(seats, {}, &Seat::host).host + 1);
  network.knows_hosts = true;
  return network;
}

/// Raises the network's ranks for each node as far as it must.
std::vector<int> seat_ranks(const std::vector<Seat>& seats, const Fabric& fabric, Network& network) {
  std::vector<std::vector<int>> nodes_of_host(std::ranges::max(fabric.host_of) + 1);
  for (const int node : usable_nodes(network, fabric)) nodes_of_host[fabric.host_of[node]].push_back(node);
  for (const auto [host, position] : seats) {
    if (host >= (network.is_one_host ? 1 : std::ssize(nodes_of_host)))
      throw UsageError(
          fmt::format("{} has fewer than {}", printable(network.name), counted(host + 1, "host")));
    network.ranks_per_node =
        std::max(network.ranks_per_node, position / static_cast<int>(nodes_of_host[host].size()) + 1);
  }
  std::vector<int> node_of(seats.size());
  std::ranges::transform(seats, node_of.begin(), [&](Seat seat) {
    return nodes_of_host[seat.host][seat.position / network.ranks_per_node];
  });
  return node_of;
}

}  // namespace

Routes::Routes(Network network, int ranks, Purpose purpose)
    : network_(std::move(network)),
      fabric_(lay_out(network_, ranks)),
      node_of_(place_ranks(network_, fabric_, ranks)),
      router_(fabric_, node_of_) {
  if (ranks > 1 && ranks <= network_.ranks_per_node && network_.is_free_within_nodes()) {
    throw UsageError(fmt::format(
        "all {} ranks are on one node, where {} gives nothing a cost; add [shared_memory] or [processor]",
        ranks, printable(network_.name)));
  }
  if (purpose == Purpose::job || parts().size() == 1) add_links();
}

Routes::Routes(Network network, const std::vector<Seat>& seats)
    : network_(with_hosts_for(std::move(network), seats)),
      fabric_(lay_out(network_, 1)),
      node_of_(seat_ranks(seats, fabric_, network_)),
      router_(fabric_, node_of_) {
  add_links();
}

void Routes::add_links() {
  require_connected();
  for (int link = 0; link < fabric_.links(); ++link)
    links_.push_back({fabric_.cables[link / 2].bandwidth, network_.wire.bucket});
  if (network_.ranks_per_node > 1) {
    links_.insert(links_.end(), 2 * node_of_.size(),
                  {network_.shared_memory.bandwidth, network_.shared_memory.bucket});
  }
  if (const std::optional<Gpu>& gpu = network_.gpu) {
    domains_ = find_domains(fabric_);
    for (int link = 0; link < std::ssize(links_); ++link) {
      const bool is_inside =
          link >= fabric_.links() || are_of_one_domain(fabric_.source_of(link), fabric_.target_of(link));
      links_[link].bandwidth *= is_inside ? gpu->efficiency : gpu->network_efficiency;
    }
  }
  bandwidth_delay_ = find_bandwidth_delay();
}

bool Routes::are_of_one_domain(int vertex, int other) const {
  return domains_[vertex] != kNoDomain && domains_[vertex] == domains_[other];
}

Grouping Routes::parts() const {
  boost::disjoint_sets_with_storage<> joined(fabric_.vertices());
  for (const Fabric::Cable& cable : fabric_.cables) joined.union_set(cable.a, cable.b);
  Grouping parts;
  std::unordered_map<std::size_t, std::size_t> numbers;
  for (int rank = 0; rank < ranks(); ++rank) {
    const auto [part, is_new] = numbers.try_emplace(joined.find_set(node_of_[rank]), parts.size());
    (is_new ? parts.emplace_back() : parts[part->second]).push_back(rank);
  }
  return parts;
}

void Routes::require_connected() const {
  const Grouping all = parts();
  if (all.size() == 1) return;
  throw UsageError(fmt::format("{} has no route from {} to {}, the node of rank {}", printable(network_.name),
                               printable(fabric_.names[node_of_[0]]),
                               printable(fabric_.names[node_of_[all[1][0]]]), all[1][0]));
}

double Routes::find_bandwidth_delay() const {
  constexpr int kSampledTargets = 4;
  std::vector<Connection> sample;
  for (int target = 0; target < kSampledTargets; ++target) {
    const int to = target * (ranks() - 1) / (kSampledTargets - 1);
    for (int from = 0; from < ranks(); from += from < 64 ? 1 : from / 16) {
      if (node_of_[from] != node_of_[to]) sample.push_back({from, to});
    }
  }
  double most = 0;
  for (const Route& each : route(sample)) {
    double bandwidth = kUnlimited;
    for (const int link : each.links) bandwidth = std::min(bandwidth, links_[link].bandwidth);
    most = std::max(most, 2 * each.latency * bandwidth);
  }
  return most;
}

Grouping Routes::hosts() const {
  Grouping hosts(network_.knows_hosts ? fabric_.nodes : 0);
  for (int rank = 0; network_.knows_hosts && rank < ranks(); ++rank)
    hosts[fabric_.host_of[node_of_[rank]]].push_back(rank);
  std::erase(hosts, std::vector<int>());
  return hosts;
}

std::vector<Seat> Routes::seats() const {
  std::vector<int> taken(fabric_.nodes);
  std::vector<Seat> seats(node_of_.size());
  std::ranges::transform(node_of_, seats.begin(), [&](int node) {
    const int host = fabric_.host_of[node];
    return Seat{host, taken[host]++};
  });
  return seats;
}

std::string Routes::name_of(int link) const {
  if (link < fabric_.links()) {
    return fmt::format("{} -> {}", printable(fabric_.names[fabric_.source_of(link)]),
                       printable(fabric_.names[fabric_.target_of(link)]));
  }
  const int rank = (link - fabric_.links()) / 2;
  return link % 2 == 0 ? fmt::format("rank {} -> shared memory", rank)
                       : fmt::format("shared memory -> rank {}", rank);
}

std::vector<Routes::Route> Routes::route(std::span<const Connection> connections) const {
  std::set<std::pair<int, int>> with_several;
  for (const Connection& each : connections) {
    if (each.index > 0) with_several.emplace(each.from, each.to);
  }
  std::vector<Router::Demand> demands;
  for (const auto& [from, to, index, load] : connections) {
    if (vertex_of(from) == vertex_of(to)) continue;
    // Kernels reach the GPUs of their domain through memory, on whatever channel.
    const bool is_direct = network_.gpu && are_of_one_domain(vertex_of(from), vertex_of(to));
    demands.push_back(
        {vertex_of(from), vertex_of(to), to + index, load, !is_direct && with_several.contains({from, to})});
  }
  std::vector<Router::Path> paths = router_.route(demands);
  std::vector<Route> routes;
  routes.reserve(connections.size());
  auto path = paths.begin();
  for (const Connection& each : connections) {
    if (vertex_of(each.from) == vertex_of(each.to)) {
      routes.push_back({{fabric_.links() + 2 * each.from, fabric_.links() + 2 * each.to + 1},
                        network_.shared_memory.latency,
                        network_.shared_memory.overhead});
      continue;
    }
    Route& route = routes.emplace_back(Route{std::move(*path++), 0, network_.wire.overhead});
    for (const int link : route.links) route.latency += fabric_.cables[link / 2].latency;
    route.leaves_domain = network_.gpu && !are_of_one_domain(vertex_of(each.from), vertex_of(each.to));
  }
  return routes;
}

}  // namespace collc
