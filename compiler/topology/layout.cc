#include "compiler/topology/layout.h"

#include <fmt/core.h>

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "compiler/schedule/limits.h"
#include "compiler/support/text.h"
#include "compiler/topology/generators.h"

namespace collc {
namespace {

/// Of a topology that can grow.
int nodes_of_a_host(const Network& network) {
  if (const auto* rails = std::get_if<Rails>(&network.topology)) return rails->nodes_per_host;
  const auto* list = std::get_if<LinkList>(&network.topology);
  return list != nullptr ? std::max(static_cast<int>(list->nodes.size()), 1) : 1;
}

/// Adds and changes single links.
class LinkEditor {
 public:
  LinkEditor(const Network& network, Fabric fabric) : network_(network), fabric_(std::move(fabric)) {
    for (int vertex = 0; vertex < fabric_.vertices(); ++vertex)
      vertices_[key(fabric_.names[vertex])] = vertex;
  }

  Fabric run() && {
    for (const LinkList::Link& link : network_.added_links) add(link);
    for (int cable = 0; cable < std::ssize(fabric_.cables); ++cable)
      unchanged_.emplace(std::minmax(fabric_.cables[cable].a, fabric_.cables[cable].b), cable);
    for (const LinkChange& change : network_.changes) apply(change);
    std::erase_if(fabric_.cables, [](const Fabric::Cable& cable) { return cable.bandwidth == 0; });
    return std::move(fabric_);
  }

 private:
  /// A star's nodes go by either word.
  std::string key(const std::string& name) const {
    const bool is_alias = std::holds_alternative<Star>(network_.topology) && name.starts_with("rank ");
    return is_alias ? "node" + name.substr(name.find(' ')) : name;
  }

  /// Whether only a larger job has this node or switch.
  bool is_beyond_the_job(const std::string& name) {
    if (vertices_.contains(key(name)) || !network_.can_grow()) return false;
    if (names_at_full_size_.empty()) {
      // Spines have many links, and two hosts have them all.
      Network full = network_;
      if (auto* tree = std::get_if<FatTree>(&full.topology)) tree->spines = 0;
      if (auto* rails = std::get_if<Rails>(&full.topology)) rails->rail.spines = 0;
      for (const Fabric& fabric :
           {generate(network_, 2), generate(full, limits::kRanks / nodes_of_a_host(full))}) {
        for (const std::string& each : fabric.names) names_at_full_size_.insert(key(each));
      }
    }
    return names_at_full_size_.contains(key(name));
  }

  void add(const LinkList::Link& link) {
    if (is_beyond_the_job(link.from) || is_beyond_the_job(link.to)) return;
    const auto vertex = [&](const std::string& name) {
      const auto [found, is_new] = vertices_.try_emplace(key(name), fabric_.vertices());
      if (is_new) fabric_.names.push_back(name);
      return found->second;
    };
    const int from = vertex(link.from);
    fabric_.cables.push_back({from, vertex(link.to), link.latency, link.bandwidth});
  }

  void apply(const LinkChange& change) {
    if (is_beyond_the_job(change.from) || is_beyond_the_job(change.to)) return;
    const auto refuse = [&](std::string_view cause) {
      throw UsageError(fmt::format("{}: error: between in [change]: {}", to_string(change.place), cause));
    };
    for (const std::string& name : {change.from, change.to}) {
      if (!vertices_.contains(key(name)))
        refuse(
            fmt::format("there is no node or switch {}{}", in_quotes(name), suggest_vertex(name, fabric_)));
    }
    const std::pair<int, int> ends = std::minmax(vertices_[key(change.from)], vertices_[key(change.to)]);
    const auto found = unchanged_.lower_bound(ends);
    if (found == unchanged_.end() || found->first != ends)
      refuse(fmt::format("no link is left to change between {} and {}", in_quotes(change.from),
                         in_quotes(change.to)));
    Fabric::Cable& cable = fabric_.cables[found->second];
    cable.latency = change.latency.value_or(cable.latency);
    if (change.has_failed) fabric_.failed_cables.push_back(cable);
    cable.bandwidth = change.has_failed ? 0 : change.bandwidth.value_or(cable.bandwidth);
    unchanged_.erase(found);
  }

  const Network& network_;
  Fabric fabric_;
  std::unordered_map<std::string, int> vertices_;
  std::unordered_set<std::string> names_at_full_size_;
  std::multimap<std::pair<int, int>, int> unchanged_;  ///< cables, by their ends
};

}  // namespace

Fabric lay_out(const Network& network, int ranks) {
  const int all = nodes_of_a_host(network);
  const std::int64_t ranks_per_host =
      std::int64_t{network.ranks_per_node} *
      (network.nodes_per_host > 0 ? std::min(network.nodes_per_host, all) : all);
  Fabric fabric = generate(
      network, network.hosts > 0 ? network.hosts : static_cast<int>((ranks - 1) / ranks_per_host + 1));
  if (!network.added_links.empty() || !network.changes.empty())
    fabric = LinkEditor(network, std::move(fabric)).run();
  for (const std::string& name : network.reducing_switches)
    std::ranges::copy(switches_named(fabric, name), std::back_inserter(fabric.reducing_switches));
  return fabric;
}

std::vector<int> switches_named(const Fabric& fabric, const std::string& name) {
  const std::string as_kind = name + " ";
  const std::string as_copy = " " + name;
  std::vector<int> found;
  for (int vertex = fabric.nodes; vertex < fabric.vertices(); ++vertex) {
    const std::string& own = fabric.names[vertex];
    const bool is_of_the_kind = own.starts_with(as_kind) && parse_integer(own.substr(as_kind.size()));
    if (own == name || is_of_the_kind || own.ends_with(as_copy)) found.push_back(vertex);
  }
  return found;
}

std::string suggest_vertex(const std::string& name, const Fabric& fabric) {
  const std::string close = did_you_mean(name, fabric.names);
  return close.empty() ? "; `collsim network --json` lists the names" : close;
}

std::vector<int> usable_nodes(const Network& network, const Fabric& fabric) {
  std::vector<int> nodes;
  std::vector<int> used(fabric.nodes);  // by host
  for (int node = 0; node < fabric.nodes; ++node) {
    if (network.nodes_per_host == 0 || used[fabric.host_of[node]]++ < network.nodes_per_host)
      nodes.push_back(node);
  }
  return nodes;
}

std::optional<int> ranks_held_by(const Network& network) {
  if (network.can_grow() && network.hosts == 0 && !std::holds_alternative<LinkList>(network.topology))
    return std::nullopt;
  const std::int64_t nodes = std::ssize(usable_nodes(network, generate(network, std::max(network.hosts, 1))));
  return static_cast<int>(std::min<std::int64_t>(nodes * network.ranks_per_node, limits::kRanks));
}

}  // namespace collc
