#include <fmt/ranges.h>

#include <map>
#include <nlohmann/json.hpp>

#include "compiler/schedule/limits.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "compiler/topology/levels.h"
#include "compiler/topology/lower_bound.h"
#include "compiler/topology/network_writer.h"
#include "sim/plot/pictures.h"
#include "tools/cli/network/network_options.h"
#include "tools/cli/reports/simulated.h"
#include "tools/collsim/commands.h"

namespace collc::cli {
namespace {

std::string summary_text(const Routes& routes) {
  constexpr std::size_t kMostKinds = 12;
  std::map<std::pair<double, double>, int, std::greater<>> kinds;
  for (const Fabric::Cable& cable : routes.fabric().cables) ++kinds[{cable.bandwidth, cable.latency}];
  std::vector<std::string> lines;
  for (const auto& [kind, count] : kinds) {
    if (lines.size() == kMostKinds) {
      lines.emplace_back("...; --json lists all");
      break;
    }
    lines.push_back(fmt::format("{} of {} and {}", with_commas(count), format_rate(kind.first),
                                format_time(kind.second)));
  }
  std::string text = heading(routes) + "\n";
  const auto add_line = [&](std::string_view label, std::string_view line) {
    text += fmt::format("{:<15}{}\n", label, line);
  };
  for (const std::string& line : lines) add_line(&line == lines.data() ? "links" : "", line);
  if (const Grouping parts = routes.parts(); parts.size() > 1) {
    for (const std::vector<int>& part : std::span(parts).first(std::min(parts.size(), kMostKinds))) {
      add_line(&part == parts.data() ? counted(std::ssize(parts), "part") : "",
               fmt::format("{}, from {} on", counted(std::ssize(part), "rank"),
                           printable(routes.fabric().names[routes.nodes()[part[0]]])));
    }
    return text;
  }

  std::vector<std::string> levels;
  for (const Grouping& level : nested_levels(routes.ranks(), routes.hosts(), groupings_of(routes))) {
    if (std::ssize(level) < routes.ranks()) levels.push_back(with_commas(std::ssize(level[0])));
  }
  if (levels.size() > 1) add_line("levels", fmt::format("groups of {} ranks", fmt::join(levels, ", ")));
  for (const CollectiveKind kind : {CollectiveKind::allgather, CollectiveKind::allreduce}) {
    const Collective collective(kind, routes.ranks(), 1);
    const Bound bound = lower_bound(collective, 1, 1, routes);
    if (bound.bandwidth_seconds > 0)
      add_line(name_of(kind),
               fmt::format("at most {}, by {}",
                           format_rate(collective.loop_chunks() / bound.bandwidth_seconds), bound.cut));
  }
  return text;
}

}  // namespace

ExitCode network_command(CommandLine& line) {
  std::string path;
  int ranks = 0;
  int ranks_per_node = 0;
  NetworkOptions options(line, NetworkOptions::Name::positional);
  line.text("-o,--output", "OUT", path, "x.toml converts it; x.svg, x.png or x.pdf draws it");
  line.integer("--ranks", "N", ranks, 1, limits::kRanks, "The number of ranks (default: all that it holds)");
  line.integer("--ranks-per-node", "K", ranks_per_node, 1, limits::kRanks,
               "Consecutive ranks that share a host");
  line.examples({"collsim network dgx1 -o dgx1.svg", "collsim network topo.xml --hosts 4 -o cluster.toml",
                 "collsim network topology.conf --bandwidth 100Gbit --latency 2us"});
  line.parse();
  const bool converts = is_standard_output(path) ||
                        equal_ignoring_case(std::filesystem::path(path).extension().string(), ".toml");
  if (!path.empty()) converts ? require_writable(path) : require_writable_picture(path);
  if (line.json() && is_standard_output(path))
    throw UsageError("--json needs standard output for itself; give -o a file");

  const Routes routes = options.overview(ranks, ranks_per_node);
  if (!path.empty()) {
    converts ? write_file(path, to_toml(routes.network(), routes.fabric()))
             : write_picture(path, draw_network(routes.fabric(), {}, heading(routes)));
  }
  if (line.json()) {
    Json json = to_json(routes);
    if (!path.empty()) json["output"] = path;
    print_json(json);
  } else if (!is_standard_output(path)) {
    print(path.empty() ? summary_text(routes)
                       : fmt::format("{}\nWrote {}.\n", heading(routes), printable(path)));
  }
  return kFine;
}

}  // namespace collc::cli
