#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <numeric>
#include <ranges>

#include "compiler/cli/progress.h"
#include "compiler/compile.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "compiler/topology/network_file.h"
#include "compiler/topology/network_model.h"
#include "compiler/topology/survey/survey.h"
#include "sim/plot/pictures.h"
#include "sim/tune/curves.h"
#include "tools/collrun/calibration.h"
#include "tools/collrun/flow_probe.h"
#include "tools/collrun/probes.h"

namespace collc::cli {
namespace {

/// Containers may have one name between them.
std::vector<std::string> names_of_hosts(Job& job) {
  const std::vector<std::string> by_rank = job.ranks().allgather(own_host_name());
  std::map<std::string, int> uses;
  std::vector<std::string> names;
  for (const std::vector<int>& host : job.team().hosts().nodes) {
    const std::string& name = by_rank[host[0]];
    names.push_back(++uses[name] == 1 ? name : fmt::format("{}#{}", name, uses[name]));
  }
  return names;
}

void measure_between_hosts(Job& job, Probes& probes, Calibration& found) {
  const Grouping& hosts = job.team().hosts().nodes;
  found.wire = probes.wire(hosts[1][0]);
  if (hosts.size() == 2) return;
  Progress progress;
  FlowProbe flows(job, found.wire.bandwidth);
  const NetworkShape shape = survey(static_cast<int>(hosts.size()), [&](FlowRound& round) {
    if (job.rank() == 0)
      progress.show(fmt::format("timing round {} of flows between the hosts", flows.rounds() + 1));
    flows.measure(round);
  });
  if (shape.is_uniform()) return;
  found.shape = shape;
  const auto further = [&](int host) {
    const int rack = shape.rack_of[host];
    return shape.hosts[host].extra_latency +
           (rack != shape.rack_of[0]
                ? shape.uplinks[rack].extra_latency + shape.uplinks[shape.rack_of[0]].extra_latency
                : 0);
  };
  const int nearest = std::ranges::min(std::views::iota(1, static_cast<int>(hosts.size())), {}, further);
  const Medium near = probes.short_messages(hosts[nearest][0]);
  found.wire = {std::max(near.latency - further(nearest) - shape.hosts[0].extra_latency, 0.0),
                std::ranges::max(shape.hosts, {}, &NetworkShape::Link::bandwidth).bandwidth, near.overhead,
                found.wire.bucket};
}

void measure_under_load(const Grouping& hosts, Probes& probes, Calibration& found) {
  std::vector<int> leaders(hosts.size());
  std::ranges::transform(hosts, leaders.begin(), [](const std::vector<int>& host) { return host[0]; });
  const auto farthest = [](const std::vector<NetworkShape::Link>& links) {
    return std::ranges::max(links, {}, &NetworkShape::Link::extra_latency).extra_latency;
  };
  found.wire = probes.under_load(
      found.wire, leaders,
      found.shape ? 2 * (farthest(found.shape->hosts) + farthest(found.shape->uplinks)) : 0);
}

Calibration measure(Job& job, Probes& probes) {
  const Hosts& hosts = job.team().hosts();
  Calibration found{job.team().size(), hosts.most_ranks(), names_of_hosts(job),
                    job.team().membership().connectivity()};
  if (hosts.nodes.size() > 1) measure_between_hosts(job, probes, found);
  if (hosts.nodes.size() > 2) measure_under_load(hosts.nodes, probes, found);
  found.processor = probes.lone_processor();
  if (hosts.nodes[0].size() > 1)
    found.working_sets = probes.working_sets(
        hosts.nodes[0], found.shared_memory.emplace(probes.short_messages(hosts.nodes[0][1])));
  return found;
}

struct Trial {
  std::string algorithm;
  std::int64_t bytes;
  double measured;
  double predicted = 0;  ///< on rank 0

  double error() const { return predicted / measured - 1; }
};

/// At these sizes a slow network is soon done, and a rate limiter's bucket counts for little.
std::vector<Trial> try_model(Job& job, Probes& probes, const Routes& routes) {
  constexpr int kMostRanksOfARing = 64;
  const double slowest = std::ranges::min(routes.links(), {}, &Routes::Link::bandwidth).bandwidth;
  const auto largest = static_cast<std::int64_t>(
      std::clamp(std::max(slowest * 0.05, 32 * routes.network().wire.bucket), 0x1p18, 0x1p23));
  std::vector names{"allreduce/rabenseifner", "allgather/bruck", "broadcast/binomial"};
  if (routes.ranks() <= kMostRanksOfARing) names.insert(names.end(), {"allreduce/ring", "alltoall/pairwise"});
  std::vector<Trial> trials;
  for (const char* name : names) {
    const Algorithm algorithm = built_in_algorithm(name);
    const RankSchedule own = probes.load(algorithm);
    const Collective collective(algorithm.kind(), routes.ranks(), 1);
    for (const std::int64_t size : {largest / 2, largest}) {
      const std::size_t block = SizeTimer::count_for(collective, size) * sizeof(float);
      trials.push_back({name, size, probes.seconds_of(own, block, block * collective.loop_chunks())});
    }
  }
  for (Trial& trial : trials) {
    if (job.rank() == 0)
      trial.predicted =
          SizeTimer(compile(built_in_algorithm(trial.algorithm), {.ranks = routes.ranks()}), routes)
              .seconds(trial.bytes);
  }
  return trials;
}

void report(const std::string& path, const Calibration& found, const std::vector<Trial>& trials, bool json) {
  const std::string text = to_toml(found);
  double mean_error = 0;
  Json rows = Json::array();
  std::string table =
      fmt::format("{:<24}{:>10}{:>11}{:>11}{:>8}\n", "schedule", "size", "predicted", "measured", "error");
  for (const Trial& trial : trials) {
    mean_error += std::abs(trial.error()) / static_cast<double>(trials.size());
    rows.push_back({{"schedule", trial.algorithm},
                    {"bytes", trial.bytes},
                    {"predicted_us", trial.predicted * 1e6},
                    {"measured_us", trial.measured * 1e6}});
    table += fmt::format("{:<24}{:>10}{:>11}{:>11}{:>+7.0f}%\n", trial.algorithm,
                         format_size(static_cast<double>(trial.bytes)), format_time(trial.predicted),
                         format_time(trial.measured), trial.error() * 100);
  }
  json ? print_json({{"output", path}, {"network", text}, {"trials", rows}, {"mean_error", mean_error}})
       : print(fmt::format("{}\nWrote {}.\n\n{}\n{}The model's mean error is {:.0f}%.\n", text,
                           printable(path), draw_as_text(found), table, mean_error * 100));
}

}  // namespace

ExitCode calibrate_command(Job& job, CommandLine& line) {
  std::string path;
  std::string plot_path;
  line.text("-o,--output", "FILE", path, "The network file to write");
  line.text("--plot", "FILE", plot_path, "Draw the network too: x.svg, x.png or x.pdf");
  line.require("--output");
  job.add_options(line);
  line.examples({"mpirun -n 16 --host a:8,b:8 collrun calibrate --output cluster.toml",
                 "collsim tune --ranks 64 --network cluster.toml -o tuned/"});
  line.parse();

  const Hosts& hosts = job.team().hosts();
  job.ranks().agree_on_success([&] {
    if (job.team().size() < 2) throw UsageError("calibration needs at least 2 ranks; start it with mpirun");
    if (job.rank() == 0) require_writable(path);
    if (job.rank() == 0 && !plot_path.empty()) require_writable_picture(plot_path);
  });
  Probes probes(job);
  const Calibration found = measure(job, probes);
  const std::string text = to_toml(found);
  NetworkModel model{std::make_shared<const Network>(parse_network({path, text}))};
  std::vector<int> in_order(hosts.nodes.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  model.seat(hosts.nodes, in_order);
  const Routes routes(*model.network, model.seats);
  job.require_no_input(path);
  job.ranks().agree_on_success([&] {
    if (job.rank() != 0) return;
    write_file(path, text);
    if (!plot_path.empty()) write_picture(plot_path, draw_network(routes.fabric(), {}, path));
    if (hosts.nodes != consecutive_nodes(job.team().size(), hosts.most_ranks()))
      print_note(
          "warning: the model gives every host the same number of consecutive ranks, which this job does "
          "not");
    if (hosts.any_oversubscribed)
      print_note("warning: ranks outnumber the processors, so the figures include their taking turns");
  });
  const std::vector<Trial> trials = try_model(job, probes, routes);
  job.ranks().agree_on_success([&] {
    if (job.rank() == 0) report(path, found, trials, line.json());
  });
  return kFine;
}

}  // namespace collc::cli
