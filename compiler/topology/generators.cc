#include "compiler/topology/generators.h"

#include <fmt/core.h>

#include <numeric>
#include <set>
#include <unordered_map>

#include "collc/error.h"
#include "compiler/schedule/limits.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

constexpr std::int64_t kMostCables = 1 << 22;

class Generator {
 public:
  Generator(const Network& network, int hosts) : network_(network), wire_(network.wire), hosts_(hosts) {}

  Fabric run() && {
    std::visit([&](const auto& topology) { build(topology); }, network_.topology);
    return std::move(fabric_);
  }

 private:
  void require_at_most(std::int64_t count, std::int64_t most, std::string_view what) const {
    if (count <= most) return;
    throw UsageError(fmt::format("{} would have more than {}, which is the limit", printable(network_.name),
                                 counted(most, what)));
  }

  /// Returns the first of them.
  int add(std::string_view kind, int count) {
    const int first = fabric_.vertices();
    for (int i = 0; i < count; ++i) fabric_.names.push_back(fmt::format("{} {}", kind, i));
    return first;
  }

  void add_nodes(std::string_view kind, std::int64_t count, int per_host = 1) {
    // The last host may be only partly used.
    require_at_most(count - per_host + 1, limits::kRanks, "node");
    add(kind, fabric_.nodes = static_cast<int>(count));
    for (int node = 0; node < count; ++node) fabric_.host_of.push_back(node / per_host);
  }

  void join(int a, int b, double latency, double bandwidth) {
    require_at_most(std::ssize(fabric_.cables) + 1, kMostCables, "link");
    fabric_.cables.push_back({a, b, latency, bandwidth});
  }

  /// A latency is from node to node, so each of the two cables to a switch has half.
  void attach(int node, int to_switch, const Medium& medium) {
    join(node, to_switch, medium.latency / 2, medium.bandwidth);
  }

  void add_spines(const FatTree& tree, int first_leaf) {
    const int first_spine = add("spine", tree.spines);
    for (int leaf = first_leaf; leaf < first_spine; ++leaf) {
      for (int spine = 0; spine < tree.spines; ++spine)
        join(leaf, first_spine + spine, tree.spine_latency / 2, tree.uplink_bandwidth);
    }
  }

  void build(const Star& /*star*/) {
    if (network_.is_one_host) return add_nodes("node", 1);
    add_nodes(network_.ranks_per_node > 1 ? "node" : "rank", hosts_);
    fabric_.names.emplace_back("switch");
    for (int node = 0; node < hosts_; ++node) attach(node, hosts_, wire_);
  }

  void build(const FatTree& tree) {
    add_nodes("node", hosts_);
    const int first_leaf = add("leaf", (hosts_ - 1) / tree.nodes_per_leaf + 1);
    for (int node = 0; node < hosts_; ++node) attach(node, first_leaf + node / tree.nodes_per_leaf, wire_);
    add_spines(tree, first_leaf);
  }

  void build(const Grid& grid) {
    add_nodes("node", std::accumulate(grid.dimensions.begin(), grid.dimensions.end(), 1, std::multiplies()));
    int stride = 1;
    for (const int length : grid.dimensions) {
      if (length == 1) continue;
      fabric_.grid.push_back(length);
      for (int node = 0; node < fabric_.nodes; ++node) {
        const bool at_edge = node / stride % length == length - 1;
        if (at_edge && (!grid.wraps || length == 2)) continue;  // there the wrap would double the one link
        join(node, at_edge ? node - (length - 1) * stride : node + stride, wire_.latency, wire_.bandwidth);
      }
      stride *= length;
    }
  }

  void build(const Dragonfly& dragonfly) {
    const int size = dragonfly.routers_per_group;
    const int groups = dragonfly.groups;
    add_nodes("node", std::int64_t{dragonfly.nodes_per_router} * size * groups);
    const int first = add("router", size * groups);
    for (int node = 0; node < fabric_.nodes; ++node)
      attach(node, first + node / dragonfly.nodes_per_router, wire_);
    for (int router = 0; router < size * groups; ++router) {
      for (int other = router + 1; other % size != 0; ++other)
        join(first + router, first + other, wire_.latency, wire_.bandwidth);
    }
    // A group's routers take its global links in turn.
    const auto gateway = [&](int group, int to, int link) {
      return first + group * size + (link * (groups - 1) + (to - group - 1 + groups) % groups) % size;
    };
    for (int a = 0; a < groups; ++a) {
      for (int b = a + 1; b < groups; ++b) {
        for (int link = 0; link < dragonfly.global_links; ++link)
          join(gateway(a, b, link), gateway(b, a, link), dragonfly.global.latency,
               dragonfly.global.bandwidth);
      }
    }
  }

  void build(const Rails& rails) {
    const int size = rails.nodes_per_host;
    add_nodes("node", std::int64_t{hosts_} * size, size);
    const int first_inside = add("host", hosts_);
    for (int node = 0; node < fabric_.nodes; ++node) attach(node, first_inside + node / size, rails.inside);
    if (hosts_ == 1) return;
    const int first_leaf = add("leaf", ((hosts_ - 1) / rails.rail.nodes_per_leaf + 1) * size);
    for (int node = 0; node < fabric_.nodes; ++node)
      attach(node, first_leaf + node / size / rails.rail.nodes_per_leaf * size + node % size, wire_);
    add_spines(rails.rail, first_leaf);
  }

  void build(const LinkList& list) {
    const std::set<std::string_view> outside(list.outside.begin(), list.outside.end());
    const int copies = outside.empty() ? 1 : (hosts_ - 1) / network_.hosts_per_copy() + 1;
    const std::string_view unit = network_.hosts_per_copy() == 1 ? "host" : "domain";
    const bool is_alone = copies * network_.hosts_per_copy() == 1;
    require_at_most((copies - 1) * std::ssize(list.nodes) + 1, limits::kRanks, "node");
    require_at_most(copies * std::ssize(list.links), kMostCables, "link");
    std::unordered_map<std::string, int> vertices;
    const auto vertex = [&](const std::string& name, int copy) {
      const bool is_shared = copies == 1 || outside.contains(name);
      const auto [found, is_new] = vertices.try_emplace(
          is_shared ? name : fmt::format("{} {} {}", unit, copy, name), fabric_.vertices());
      if (is_new) fabric_.names.push_back(found->first);
      return found->second;
    };
    for (int copy = 0; copy < copies; ++copy) {
      for (const std::string& node : list.nodes) vertex(node, copy);
    }
    fabric_.nodes = fabric_.vertices();
    for (int copy = 0; copy < copies; ++copy) {
      for (const LinkList::Link& link : list.links) {
        // A host on its own has no network round it, and what is outside is there once.
        const int ends_outside = static_cast<int>(outside.count(link.from) + outside.count(link.to));
        if ((is_alone && ends_outside > 0) || (copy > 0 && ends_outside == 2)) continue;
        const int from = vertex(link.from, copy);
        join(from, vertex(link.to, copy), link.latency, link.bandwidth);
      }
    }
    assign_hosts(list);
  }

  void assign_hosts(const LinkList& list) {
    const int nodes_per_copy = static_cast<int>(list.nodes.size());
    const int size = !list.hosts.empty()     ? 1
                     : !list.outside.empty() ? nodes_per_copy
                                             : std::max(network_.nodes_per_host, 1);
    // A node's label is the number of some node of its host.
    std::vector<int> label(fabric_.nodes);
    for (int node = 0; node < fabric_.nodes; ++node) label[node] = node / size * size;
    std::unordered_map<std::string_view, int> positions;
    for (int node = 0; node < nodes_per_copy; ++node) positions[list.nodes[node]] = node;
    for (int first = 0; first < fabric_.nodes; first += nodes_per_copy) {
      for (const std::vector<std::string>& host : list.hosts) {
        for (const std::string& node : host)
          label[first + positions.at(node)] = first + positions.at(host[0]);
      }
    }
    std::unordered_map<int, int> numbers;
    for (const int each : label)
      fabric_.host_of.push_back(numbers.try_emplace(each, static_cast<int>(numbers.size())).first->second);
  }

  const Network& network_;
  const Medium& wire_;
  int hosts_;
  Fabric fabric_;
};

}  // namespace

Fabric generate(const Network& network, int hosts) { return Generator(network, hosts).run(); }

}  // namespace collc
