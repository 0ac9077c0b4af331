#include "compiler/topology/network_writer.h"

#include <fmt/ranges.h>

#include "compiler/support/settings_file.h"
#include "compiler/support/text.h"
#include "compiler/topology/layout.h"

namespace collc {
namespace {

std::string rate_text(double rate) { return fmt::format("\"{:.12g}GB/s\"", rate * 1e-9); }
std::string time_text(double seconds) { return fmt::format("\"{:.12g}us\"", seconds * 1e6); }

/// A value that is the default gets no line.
std::string rate_line(std::string_view key, double rate) {
  return rate == kUnlimited ? "" : fmt::format("{} = {}\n", key, rate_text(rate));
}
std::string time_line(std::string_view key, double seconds) {
  return seconds == 0 ? "" : fmt::format("{} = {}\n", key, time_text(seconds));
}
std::string table_text(std::string_view name, const std::string& lines) {
  return lines.empty() ? "" : fmt::format("\n[{}]\n{}", name, lines);
}

std::string medium_lines(const Medium& medium) {
  return time_line("latency", medium.latency) + rate_line("bandwidth", medium.bandwidth) +
         time_line("overhead", medium.overhead) +
         (medium.bucket > 0 ? fmt::format("bucket = {:.0f}\n", medium.bucket) : "");
}

std::string processor_lines(const Processor& processor) {
  return rate_line("copy", processor.copy_rate) + rate_line("reduce", processor.reduce_rate) +
         rate_line("memory_bandwidth", processor.memory_bandwidth);
}

std::string buffering_lines(const Buffering& buffering) {
  return (buffering.slot_bytes != Buffering().slot_bytes ? fmt::format("slot = {}\n", buffering.slot_bytes)
                                                         : "") +
         (buffering.burst ? fmt::format("burst = {}\n", *buffering.burst) : "") +
         (buffering.window ? fmt::format("window = {}\n", *buffering.window) : "");
}

std::string gpu_tables(const Gpu& gpu) {
  std::string text = fmt::format(
      "\n[gpu]\ngeneration = \"{}\"\nlaunch = {}\nblock_launch = {}\nchannels = {}\nmultiprocessors = {}\n"
      "efficiency = {:.12g}\nnetwork_efficiency = {:.12g}\nswitch_efficiency = {:.12g}\n",
      Gpu::kGenerationNames[static_cast<int>(gpu.generation)], time_text(gpu.launch),
      time_text(gpu.block_launch), gpu.channels, gpu.multiprocessors, gpu.efficiency, gpu.network_efficiency,
      gpu.switch_efficiency);
  for (const Protocol protocol : kProtocols) {
    const auto [setup, hop, network_hop, block_rate] = gpu.costs_of(protocol);
    text += fmt::format("{} = {{ setup = {}, hop = {}, network_hop = {}, block_rate = {} }}\n",
                        lower_case(name_of(protocol)), time_text(setup), time_text(hop),
                        time_text(network_hop), rate_text(block_rate));
  }
  return text;
}

std::string list_text(std::vector<std::string> names) {
  for (std::string& name : names) name = toml_string(printable(name));
  return fmt::format("[{}]", fmt::join(names, ", "));
}

std::string link_lines(const std::vector<LinkList::Link>& links) {
  std::string text = "link = [\n";
  for (const auto& [from, to, latency, bandwidth] : links) {
    text += fmt::format("  {{ between = {}, bandwidth = {}, latency = {} }},\n", list_text({from, to}),
                        rate_text(bandwidth), time_text(latency));
  }
  return text + "]\n";
}

std::string change_table(const LinkChange& change) {
  return fmt::format("\n[[change]]\nbetween = {}\n{}{}failed = {}\n", list_text({change.from, change.to}),
                     change.latency ? fmt::format("latency = {}\n", time_text(*change.latency)) : "",
                     rate_line("bandwidth", change.bandwidth.value_or(kUnlimited)), change.has_failed);
}

std::string spine_lines(const FatTree& tree) {
  return fmt::format("spines = {}\nuplink_bandwidth = {}\nspine_latency = {}\n", tree.spines,
                     rate_text(tree.uplink_bandwidth), time_text(tree.spine_latency));
}

struct TopologyText {
  std::string name;
  std::string table{};  ///< the lines of the table of that name
  std::string top_lines{};
};

TopologyText text_of(const Star& /*star*/) { return {"nodes"}; }

TopologyText text_of(const FatTree& tree) {
  return {"fat_tree", fmt::format("nodes_per_leaf = {}\n{}", tree.nodes_per_leaf, spine_lines(tree))};
}

TopologyText text_of(const Grid& grid) {
  return {grid.wraps ? "torus" : "mesh",
          fmt::format("dimensions = [{}]\n", fmt::join(grid.dimensions, ", "))};
}

TopologyText text_of(const Dragonfly& fly) {
  return {"dragonfly",
          fmt::format("nodes_per_router = {}\nrouters_per_group = {}\ngroups = {}\nglobal_links = {}\n"
                      "global_bandwidth = {}\nglobal_latency = {}\n",
                      fly.nodes_per_router, fly.routers_per_group, fly.groups, fly.global_links,
                      rate_text(fly.global.bandwidth), time_text(fly.global.latency))};
}

TopologyText text_of(const Rails& rails) {
  const std::string spines =
      fmt::format("hosts_per_leaf = {}\n{}", rails.rail.nodes_per_leaf, spine_lines(rails.rail));
  return {"rails", fmt::format("nodes_per_host = {}\ninside_bandwidth = {}\ninside_latency = {}\n{}",
                               rails.nodes_per_host, rate_text(rails.inside.bandwidth),
                               time_text(rails.inside.latency), rails.rail.spines > 0 ? spines : "")};
}

TopologyText text_of(const LinkList& list) {
  std::string text = fmt::format("nodes = {}\n", list_text(list.nodes));
  if (!list.hosts.empty()) {
    text += "hosts = [\n";
    for (const auto& host : list.hosts) text += fmt::format("  {},\n", list_text(host));
    text += "]\n";
  }
  if (!list.outside.empty()) text += fmt::format("outside = {}\n", list_text(list.outside));
  return {"links", "", text + link_lines(list.links)};
}

std::string wire_lines(const Network& network) {
  Medium wire{.overhead = network.wire.overhead, .bucket = network.wire.bucket};
  if (network.is_one_host || std::holds_alternative<LinkList>(network.topology)) return medium_lines(wire);
  wire.bandwidth = network.wire.bandwidth;
  return fmt::format("latency = {}\n{}", time_text(network.wire.latency), medium_lines(wire));
}

LinkList list_of(const Network& network, const Fabric& fabric) {
  LinkList list{{}, {}, std::vector<std::vector<std::string>>(fabric.nodes)};
  for (const int node : usable_nodes(network, fabric))
    list.hosts[fabric.host_of[node]].push_back(list.nodes.emplace_back(fabric.names[node]));
  std::erase_if(list.hosts, [](const auto& host) { return host.size() < 2; });
  for (const auto& [a, b, latency, bandwidth] : fabric.cables)
    list.links.push_back({fabric.names[a], fabric.names[b], latency, bandwidth});
  return list;
}

}  // namespace

std::string to_toml(const Network& network) {
  const TopologyText topology = std::visit([](const auto& each) { return text_of(each); }, network.topology);
  std::string text = fmt::format("format = 1\ntopology = \"{}\"\n", topology.name);
  if (network.ranks_per_node > 1 || topology.name == "nodes")
    text += fmt::format("ranks_per_node = {}\n", network.ranks_per_node);
  if (!network.buffering && !network.gpu) text += "runtime = \"none\"\n";
  if (!network.reducing_switches.empty())
    text += fmt::format("reducing_switches = {}\n", list_text(network.reducing_switches));
  text += topology.top_lines + (network.added_links.empty() ? "" : link_lines(network.added_links));
  text += table_text("network", wire_lines(network)) + table_text(topology.name, topology.table);
  text += table_text("shared_memory", medium_lines(network.shared_memory));
  text += table_text("processor", processor_lines(network.processor));
  for (const auto& [bytes, processor] : network.working_sets)
    text += fmt::format("\n[[working_set]]\nsize = {:.0f}\n{}", bytes, processor_lines(processor));
  if (network.buffering) text += table_text("runtime", buffering_lines(*network.buffering));
  if (network.gpu) text += gpu_tables(*network.gpu);
  for (const LinkChange& change : network.changes) text += change_table(change);
  return text;
}

std::string to_toml(const Network& network, const Fabric& fabric) {
  Network listed = network;
  listed.topology = list_of(network, fabric);
  listed.added_links.clear();
  listed.changes.clear();
  listed.reducing_switches.clear();
  for (const int vertex : fabric.reducing_switches) listed.reducing_switches.push_back(fabric.names[vertex]);
  return fmt::format("# Converted from {}.\n{}", printable(network.name), to_toml(listed));
}

}  // namespace collc
