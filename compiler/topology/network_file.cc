#include "compiler/topology/network_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <sstream>

#include "collc/error.h"
#include "compiler/schedule/limits.h"
#include "compiler/support/settings_file.h"
#include "compiler/support/text.h"
#include "compiler/topology/layout.h"

namespace collc {
namespace {

constexpr int kNetworkFormat = 1;
constexpr int kMostSpines = 1024;
constexpr std::int64_t kLargestNetworkFile = 64 << 20;

Medium read_medium(const Settings& table, bool needs_all) {
  table.allow({"latency", "bandwidth", "overhead", "bucket"});
  return {.latency = needs_all || table.has("latency") ? table.time("latency") : 0,
          .bandwidth = needs_all || table.has("bandwidth") ? table.rate("bandwidth") : kUnlimited,
          .overhead = table.has("overhead") ? table.time("overhead") : 0,
          .bucket = table.has("bucket") ? static_cast<double>(table.size("bucket")) : 0};
}

FatTree read_spines(const Settings& table, const Medium& wire, int nodes_per_leaf, int spines) {
  return {.nodes_per_leaf = nodes_per_leaf,
          .spines = spines,
          .uplink_bandwidth = table.has("uplink_bandwidth") ? table.rate("uplink_bandwidth") : wire.bandwidth,
          .spine_latency = table.has("spine_latency") ? table.time("spine_latency") : wire.latency};
}

FatTree read_fat_tree(const Settings& table, const Medium& wire) {
  table.allow({"nodes_per_leaf", "spines", "uplink_bandwidth", "spine_latency"});
  const int nodes_per_leaf = table.integer("nodes_per_leaf", 1, limits::kRanks);
  return read_spines(table, wire, nodes_per_leaf, table.integer("spines", 1, kMostSpines));
}

Rails read_rails(const Settings& table, const Medium& wire) {
  table.allow({"nodes_per_host", "inside_bandwidth", "inside_latency", "hosts_per_leaf", "spines",
               "uplink_bandwidth", "spine_latency"});
  const bool has_one_leaf = !table.has("hosts_per_leaf");
  const int hosts_per_leaf =
      has_one_leaf ? limits::kRanks : table.integer("hosts_per_leaf", 1, limits::kRanks);
  const int spines = has_one_leaf && !table.has("spines") ? 0 : table.integer("spines", 1, kMostSpines);
  return {.nodes_per_host = table.integer("nodes_per_host", 1, limits::kRanks),
          .inside = {table.time("inside_latency"), table.rate("inside_bandwidth")},
          .rail = read_spines(table, wire, hosts_per_leaf, spines)};
}

void require_few_nodes(const Settings& table, std::string_view key, const std::vector<int>& factors) {
  if (!factors.empty() &&
      std::accumulate(factors.begin(), factors.end(), 1.0, std::multiplies()) <= limits::kRanks)
    return;
  table.refuse(key, fmt::format("they must multiply to at most {} nodes", with_commas(limits::kRanks)));
}

Grid read_grid(const Settings& table, bool wraps) {
  Grid grid{table.allow({"dimensions"}).integers("dimensions", 1, limits::kRanks), wraps};
  require_few_nodes(table, "dimensions", grid.dimensions);
  return grid;
}

Dragonfly read_dragonfly(const Settings& table, const Medium& wire) {
  table.allow({"nodes_per_router", "routers_per_group", "groups", "global_links", "global_bandwidth",
               "global_latency"});
  const Dragonfly dragonfly{
      .nodes_per_router = table.integer("nodes_per_router", 1, limits::kRanks),
      .routers_per_group = table.integer("routers_per_group", 1, limits::kRanks),
      .groups = table.integer("groups", 1, limits::kRanks),
      .global_links = table.has("global_links") ? table.integer("global_links", 1, kMostSpines) : 1,
      .global = {table.has("global_latency") ? table.time("global_latency") : wire.latency,
                 table.has("global_bandwidth") ? table.rate("global_bandwidth") : wire.bandwidth}};
  require_few_nodes(table, "groups",
                    {dragonfly.nodes_per_router, dragonfly.routers_per_group, dragonfly.groups});
  return dragonfly;
}

std::vector<std::string> read_ends(const Settings& link) {
  std::vector<std::string> ends = link.texts("between");
  if (ends.size() != 2 || ends[0] == ends[1])
    link.refuse("between", "it must name two different nodes or switches");
  return ends;
}

std::vector<LinkList::Link> read_links(const Settings& top, const Medium& defaults) {
  std::vector<LinkList::Link> links;
  for (const Settings& link : top.tables("link")) {
    const std::vector<std::string> ends = read_ends(link.allow({"between", "latency", "bandwidth"}));
    const bool has_default = defaults.bandwidth != kUnlimited;
    links.push_back({ends[0], ends[1], link.has("latency") ? link.time("latency") : defaults.latency,
                     link.has("bandwidth") || !has_default ? link.rate("bandwidth") : defaults.bandwidth});
  }
  return links;
}

void read_hosts(const Settings& top, LinkList& list) {
  std::set<std::string> homeless(list.nodes.begin(), list.nodes.end());
  list.hosts = top.text_lists("hosts");
  for (const std::vector<std::string>& host : list.hosts) {
    for (const std::string& node : host) {
      if (homeless.erase(node) == 0)
        top.refuse("hosts", fmt::format("{} is not among the nodes, or is there twice", in_quotes(node)));
    }
  }
  if (top.has("outside") && !homeless.empty())
    top.refuse("hosts",
               fmt::format("with outside, it must list every node, also {}", in_quotes(*homeless.begin())));
}

void read_outside(const Settings& top, LinkList& list) {
  std::set<std::string> switches;
  for (const LinkList::Link& link : list.links) switches.insert({link.from, link.to});
  for (const std::string& node : list.nodes) switches.erase(node);
  list.outside = top.texts("outside");
  for (const std::string& name : list.outside) {
    if (!switches.contains(name))
      top.refuse("outside", fmt::format("{} is no switch of any link", in_quotes(name)));
  }
}

LinkList read_link_list(const Settings& top, const Medium& defaults) {
  LinkList list{top.texts("nodes"), read_links(top, defaults)};
  if (list.nodes.empty()) top.refuse("nodes", "there must be at least one");
  if (std::set(list.nodes.begin(), list.nodes.end()).size() != list.nodes.size())
    top.refuse("nodes", "a name is there twice");
  if (top.has("hosts")) read_hosts(top, list);
  if (top.has("outside")) read_outside(top, list);
  return list;
}

LinkChange read_change(const Settings& table) {
  const std::vector<std::string> ends = read_ends(table.allow({"between", "latency", "bandwidth", "failed"}));
  if (!table.has("latency") && !table.has("bandwidth") && !table.has("failed"))
    table.refuse("between", "say what changes: latency, bandwidth or failed = true");
  return {.from = ends[0],
          .to = ends[1],
          .latency = table.has("latency") ? std::optional(table.time("latency")) : std::nullopt,
          .bandwidth = table.has("bandwidth") ? std::optional(table.rate("bandwidth")) : std::nullopt,
          .has_failed = table.has("failed") && table.boolean("failed"),
          .place = table.place("between")};
}

std::optional<Buffering> read_buffering(const Settings& top) {
  constexpr int kMost = 1 << 16;
  if (top.is_text("runtime")) {
    if (top.text("runtime") != "none") top.refuse("runtime", "it must be \"none\", or a table");
    return std::nullopt;
  }
  const Settings table = top.table("runtime").allow({"slot", "burst", "window"});
  Buffering buffering;
  if (table.has("slot")) buffering.slot_bytes = table.size("slot");
  if (table.has("burst")) buffering.burst = table.integer("burst", 1, kMost);
  if (table.has("window")) buffering.window = table.integer("window", 1, kMost);
  if (buffering.slot_bytes < 64 || buffering.slot_bytes > (std::size_t{1} << 40))
    table.refuse("slot", "it must be from 64 bytes to 1 TiB");
  return buffering;
}

Processor read_processor(const Settings& table, Processor processor) {
  if (table.has("copy")) processor.copy_rate = table.rate("copy");
  if (table.has("reduce")) processor.reduce_rate = table.rate("reduce");
  if (table.has("memory_bandwidth")) processor.memory_bandwidth = table.rate("memory_bandwidth");
  return processor;
}

void read_processors(const Settings& top, Network& network) {
  if (top.has("processor"))
    network.processor =
        read_processor(top.table("processor").allow({"copy", "reduce", "memory_bandwidth"}), {});
  if (!top.has("working_set")) return;
  for (const Settings& table : top.tables("working_set")) {
    const auto bytes =
        static_cast<double>(table.allow({"size", "copy", "reduce", "memory_bandwidth"}).size("size"));
    if (bytes <= (network.working_sets.empty() ? 0 : network.working_sets.back().bytes))
      table.refuse("size", "the sizes must rise, from above 0");
    network.working_sets.push_back({bytes, read_processor(table, network.processor)});
  }
}

void read_protocol(const Settings& table, Gpu::Costs& costs) {
  table.allow({"setup", "hop", "network_hop", "block_rate"});
  if (table.has("setup")) costs.setup = table.time("setup");
  if (table.has("hop")) costs.hop = table.time("hop");
  if (table.has("network_hop")) costs.network_hop = table.time("network_hop");
  if (table.has("block_rate")) costs.block_rate = table.rate("block_rate");
}

Gpu read_gpu(const Settings& top) {
  constexpr int kMostChannels = 256;
  for (const std::string_view key : {"processor", "working_set", "runtime"}) {
    if (top.has(key) && !top.is_text(key)) top.refuse(key, "it is for ranks on CPUs, but there is a [gpu]");
  }
  const Settings table = top.table("gpu").allow({"generation", "launch", "block_launch", "channels",
                                                 "multiprocessors", "efficiency", "network_efficiency",
                                                 "switch_efficiency", "ll", "ll128", "simple"});
  const std::string name = table.has("generation") ? table.text("generation") : "ampere";
  const auto* generation = std::ranges::find(Gpu::kGenerationNames, lower_case(name));
  if (generation == Gpu::kGenerationNames.end())
    table.refuse("generation",
                 fmt::format("{} is none of {}", in_quotes(name), fmt::join(Gpu::kGenerationNames, ", ")));
  Gpu gpu = Gpu::usual(static_cast<Gpu::Generation>(generation - Gpu::kGenerationNames.begin()));
  if (table.has("launch")) gpu.launch = table.time("launch");
  if (table.has("block_launch")) gpu.block_launch = table.time("block_launch");
  if (table.has("channels")) gpu.channels = table.integer("channels", 1, kMostChannels);
  if (table.has("multiprocessors")) gpu.multiprocessors = table.integer("multiprocessors", 1, 1 << 16);
  if (table.has("efficiency")) gpu.efficiency = table.share("efficiency");
  if (table.has("network_efficiency")) gpu.network_efficiency = table.share("network_efficiency");
  if (table.has("switch_efficiency")) gpu.switch_efficiency = table.share("switch_efficiency");
  for (const Protocol protocol : kProtocols) {
    if (const std::string key = lower_case(name_of(protocol)); table.has(key))
      read_protocol(table.table(key), gpu.protocols[static_cast<int>(protocol)]);
  }
  return gpu;
}

std::vector<std::string> read_reducing_switches(const Settings& top, Network network) {
  constexpr int kEnoughForAllKinds = 2;
  network.hosts = kEnoughForAllKinds * network.hosts_per_copy();
  const Fabric fabric = lay_out(network, 1);
  std::vector<std::string> names = top.texts("reducing_switches");
  for (const std::string& name : names) {
    const std::string kind = name.substr(0, name.find_last_not_of(" 0123456789") + 1);
    if (switches_named(fabric, name).empty() && (!network.can_grow() || switches_named(fabric, kind).empty()))
      top.refuse("reducing_switches",
                 fmt::format("there is no switch {}{}", in_quotes(name), did_you_mean(name, fabric.names)));
  }
  return names;
}

std::string read_topology_name(const Settings& top) {
  const Settings::Keys names{"flat", "nodes", "fat_tree", "torus", "mesh", "dragonfly", "rails", "links"};
  std::string topology = top.text("topology");
  if (std::ranges::count(names, topology) == 0)
    top.refuse("topology", fmt::format("{} is none of {}", in_quotes(topology), fmt::join(names, ", ")));
  for (const std::string_view key :
       {"fat_tree", "torus", "mesh", "dragonfly", "rails", "nodes", "hosts", "outside"}) {
    const std::string_view owner = key == "nodes" || key == "hosts" || key == "outside" ? "links" : key;
    if (top.has(key) && topology != owner)
      top.refuse(key, fmt::format("it goes with topology = \"{}\"", owner));
  }
  return topology;
}

}  // namespace

bool resembles_network_file(const std::string& text) {
  constexpr std::array<std::string_view, 7> kSigns{"format",         "topology",  "latency", "bandwidth",
                                                   "ranks_per_node", "[network]", "[[link]]"};
  bool is_blank = true;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const std::string start = lower_case(trimmed(std::string_view(line).substr(0, line.find_first_of("=#"))));
    if (std::ranges::count(kSigns, start) > 0) return true;
    is_blank &= start.empty();
  }
  return is_blank;
}

Network parse_network(const TextFile& file) {
  if (!resembles_network_file(file.text)) {
    throw UsageError(fmt::format(
        "{}: error: this is not collc's TOML; `collsim network FILE -o x.toml` converts other tools' files",
        printable(file.name)));
  }
  const Settings top = Settings::parse(file, kNetworkFormat);
  top.allow({"format",    "topology",    "ranks_per_node", "network",  "shared_memory",
             "processor", "working_set", "runtime",        "fat_tree", "torus",
             "mesh",      "dragonfly",   "rails",          "nodes",    "hosts",
             "outside",   "link",        "change",         "gpu",      "reducing_switches"});
  const std::string topology = read_topology_name(top);

  Network network{.name = file.name};
  if (top.has("runtime")) network.buffering = read_buffering(top);
  if (top.has("ranks_per_node") || topology == "nodes")
    network.ranks_per_node = top.integer("ranks_per_node", 1, limits::kRanks);
  if (topology == "flat" && network.ranks_per_node > 1)
    top.refuse("ranks_per_node", "a flat network has one; use topology = \"nodes\"");
  network.is_one_host = topology == "nodes" && !top.has("network");
  if (top.has("network") || (topology != "links" && !network.is_one_host))
    network.wire = read_medium(top.table("network"), topology != "links");
  if (top.has("shared_memory")) network.shared_memory = read_medium(top.table("shared_memory"), false);
  read_processors(top, network);

  if (topology == "fat_tree") network.topology = read_fat_tree(top.table(topology), network.wire);
  if (topology == "torus" || topology == "mesh")
    network.topology = read_grid(top.table(topology), topology == "torus");
  if (topology == "dragonfly") network.topology = read_dragonfly(top.table(topology), network.wire);
  if (topology == "rails") network.topology = read_rails(top.table(topology), network.wire);
  if (topology == "links") network.topology = read_link_list(top, network.wire);
  if (topology != "links" && top.has("link")) network.added_links = read_links(top, network.wire);
  if (top.has("change"))
    std::ranges::transform(top.tables("change"), std::back_inserter(network.changes), read_change);
  if (top.has("gpu")) network.give_ranks_gpus(read_gpu(top));
  if (top.has("reducing_switches")) network.reducing_switches = read_reducing_switches(top, network);
  return network;
}

std::vector<std::string> network_preset_names() {
  std::vector<std::string> names;
  for (const BuiltInFile& preset : network_presets())
    names.push_back(std::filesystem::path(preset.path).stem());
  return names;
}

TextFile find_network(const std::string& name) {
  std::error_code ignored;
  if (std::filesystem::exists(name, ignored) || name.ends_with(".toml"))
    return read_text_file(name, kLargestNetworkFile);
  const std::vector<std::string> names = network_preset_names();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw UsageError(fmt::format("{} is neither a file nor a preset; there are {}", in_quotes(name),
                                 fmt::join(names, ", ")));
  }
  return {name, std::string(network_presets()[found - names.begin()].text)};
}

}  // namespace collc
