#include "compiler/topology/network_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "collc/error.h"
#include "compiler/schedule/limits.h"
#include "compiler/support/settings_file.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

constexpr int kNetworkFormat = 1;

/// What the runtime uses for hosts of a few ranks on an RDMA network.
Buffering usual_buffering() {
  const QueueGeometry geometry =
      size_queues({.wire = Wire::rdma, .shared_memory_peers = 1, .busy_network_peers = 1});
  return {geometry.limits, geometry.window()};
}

Medium read_medium(const Settings& table, bool needs_all) {
  table.allow({"latency", "bandwidth", "overhead", "bucket"});
  return {.latency = needs_all || table.has("latency") ? table.time("latency") : 0,
          .bandwidth = needs_all || table.has("bandwidth") ? table.rate("bandwidth") : kUnlimited,
          .overhead = table.has("overhead") ? table.time("overhead") : 0,
          .bucket = table.has("bucket") ? static_cast<double>(table.size("bucket")) : 0};
}

FatTree read_fat_tree(const Settings& table, const Medium& wire) {
  constexpr int kMostSpines = 1024;
  table.allow({"nodes_per_leaf", "spines", "uplink_bandwidth", "spine_latency"});
  return {.nodes_per_leaf = table.integer("nodes_per_leaf", 1, limits::kRanks),
          .spines = table.integer("spines", 1, kMostSpines),
          .uplink_bandwidth = table.has("uplink_bandwidth") ? table.rate("uplink_bandwidth") : wire.bandwidth,
          .spine_latency = table.has("spine_latency") ? table.time("spine_latency") : wire.latency};
}

Torus read_torus(const Settings& table) {
  Torus torus{table.allow({"dimensions"}).integers("dimensions", 1, limits::kRanks)};
  double nodes = 1;
  for (const int length : torus.dimensions) nodes *= length;
  if (torus.dimensions.empty() || nodes > limits::kRanks) {
    table.refuse("dimensions",
                 fmt::format("they must multiply to at most {} nodes", with_commas(limits::kRanks)));
  }
  return torus;
}

LinkList read_links(const Settings& top, const Medium& defaults) {
  LinkList list{top.texts("nodes"), {}};
  if (std::set(list.nodes.begin(), list.nodes.end()).size() != list.nodes.size())
    top.refuse("nodes", "a name is there twice");
  for (const Settings& link : top.tables("link")) {
    const std::vector<std::string> ends = link.allow({"between", "latency", "bandwidth"}).texts("between");
    if (ends.size() != 2 || ends[0] == ends[1])
      link.refuse("between", "it must name two different nodes or switches");
    const bool has_default = defaults.bandwidth != kUnlimited;
    list.links.push_back(
        {ends[0], ends[1], link.has("latency") ? link.time("latency") : defaults.latency,
         link.has("bandwidth") || !has_default ? link.rate("bandwidth") : defaults.bandwidth});
  }
  return list;
}

Buffering read_buffering(const Settings& table) {
  constexpr int kMost = 1 << 16;
  table.allow({"slot", "burst", "window"});
  Buffering buffering = usual_buffering();
  if (table.has("slot")) buffering.limits.slot_bytes = table.size("slot");
  if (table.has("burst")) buffering.limits.burst = table.integer("burst", 1, kMost);
  if (table.has("window")) buffering.window = table.integer("window", 1, kMost);
  if (buffering.limits.slot_bytes < 64 || buffering.limits.slot_bytes > (std::size_t{1} << 40))
    table.refuse("slot", "it must be from 64 bytes to 1 TiB");
  return buffering;
}

}  // namespace

Network parse_network(const TextFile& file) {
  const Settings top = Settings::parse(file, kNetworkFormat);
  top.allow({"format", "topology", "ranks_per_node", "network", "shared_memory", "processor", "runtime",
             "fat_tree", "torus", "nodes", "link"});
  const std::string topology = top.text("topology");
  const Settings::Keys topologies{"flat", "nodes", "fat_tree", "torus", "links"};
  if (std::ranges::count(topologies, topology) == 0) {
    top.refuse("topology", fmt::format("{} is none of {}", in_quotes(topology), fmt::join(topologies, ", ")));
  }
  for (const auto& [key, owner] :
       {std::pair{"fat_tree", "fat_tree"}, {"torus", "torus"}, {"nodes", "links"}, {"link", "links"}}) {
    if (top.has(key) && topology != owner)
      top.refuse(key, fmt::format("it goes with topology = \"{}\"", owner));
  }

  Network network{.name = file.name,
                  .buffering = top.has("runtime") ? read_buffering(top.table("runtime")) : usual_buffering()};
  if (top.has("ranks_per_node") || topology == "nodes")
    network.ranks_per_node = top.integer("ranks_per_node", 1, limits::kRanks);
  if (topology == "flat" && network.ranks_per_node > 1)
    top.refuse("ranks_per_node", "a flat network has one; use topology = \"nodes\"");
  network.is_one_host = topology == "nodes" && !top.has("network");
  if (top.has("network") || (topology != "links" && !network.is_one_host))
    network.wire = read_medium(top.table("network"), topology != "links");
  if (top.has("shared_memory")) network.shared_memory = read_medium(top.table("shared_memory"), false);
  if (top.has("processor")) {
    const Settings processor = top.table("processor").allow({"copy", "reduce"});
    if (processor.has("copy")) network.copy_rate = processor.rate("copy");
    if (processor.has("reduce")) network.reduce_rate = processor.rate("reduce");
  }
  if (topology == "fat_tree") network.topology = read_fat_tree(top.table("fat_tree"), network.wire);
  if (topology == "torus") network.topology = read_torus(top.table("torus"));
  if (topology == "links") network.topology = read_links(top, network.wire);
  return network;
}

std::vector<std::string> network_preset_names() {
  std::vector<std::string> names;
  for (const BuiltInFile& preset : network_presets())
    names.push_back(std::filesystem::path(preset.path).stem());
  return names;
}

Network load_network(const std::string& name) {
  std::error_code ignored;
  if (std::filesystem::exists(name, ignored) || name.ends_with(".toml"))
    return parse_network(read_text_file(name, kLargestSettingsFile));
  const std::vector<std::string> names = network_preset_names();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw UsageError(fmt::format("{} is neither a file nor a preset; there are {}", in_quotes(name),
                                 fmt::join(names, ", ")));
  }
  return parse_network({name, std::string(network_presets()[found - names.begin()].text)});
}

}  // namespace collc
