#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "compiler/compile.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "compiler/topology/network_file.h"
#include "sim/tune/curves.h"
#include "tools/collrun/probes.h"

namespace collc::cli {
namespace {

std::string medium_text(std::string_view name, const Medium& medium) {
  std::string text = fmt::format("\n[{}]\nlatency = \"{:.4g}us\"\noverhead = \"{:.4g}us\"\n", name,
                                 medium.latency * 1e6, medium.overhead * 1e6);
  if (medium.bandwidth < kUnlimited)
    text += fmt::format("bandwidth = \"{:.4g}Gbit\"\n", medium.bandwidth * 8e-9);
  return medium.bucket > 0 ? text + fmt::format("bucket = {:.0f}\n", medium.bucket) : text;
}

std::string rates_text(const Processor& processor) {
  std::string text = fmt::format("copy = \"{:.4g}GB/s\"\nreduce = \"{:.4g}GB/s\"\n",
                                 processor.copy_rate * 1e-9, processor.reduce_rate * 1e-9);
  if (processor.memory_bandwidth == kUnlimited) return text;
  return text + fmt::format("memory_bandwidth = \"{:.4g}GB/s\"\n", processor.memory_bandwidth * 1e-9);
}

/// Where bursts depend on the schedule, the file leaves them to the simulator, which sizes them alike.
std::string runtime_text(Connectivity connectivity, const Medium& wire) {
  const QueueGeometry geometry = size_queues(connectivity);
  std::string text = fmt::format("\n[runtime]\nslot = {}\n", geometry.limits.slot_bytes);
  if (wire.bandwidth < kUnlimited) connectivity.bandwidth_delay = 2 * wire.latency * wire.bandwidth;
  if (size_queues(connectivity, {.loop_chunks = 1}).limits.burst > geometry.limits.burst) return text;
  return text + fmt::format("burst = {}\nwindow = {}\n", geometry.limits.burst, geometry.window());
}

std::string measure_network(Job& job, Probes& probes) {
  const Hosts& hosts = job.team().hosts();
  std::string text = fmt::format(
      "# Measured by `collrun calibrate` on {} of {}.\nformat = 1\ntopology = \"nodes\"\nranks_per_node = "
      "{}\n",
      counted(job.team().size(), "rank"), counted(std::ssize(hosts.nodes), "host"), hosts.most_ranks());
  const Medium wire = hosts.nodes.size() > 1 ? probes.wire(hosts.nodes[1][0]) : Medium{};
  if (hosts.nodes.size() > 1) text += medium_text("network", wire);
  text += runtime_text(job.team().membership().connectivity(), wire);
  text += "\n[processor]\n" + rates_text(probes.lone_processor());
  if (hosts.nodes[0].size() == 1) return text;
  const Medium local = probes.short_messages(hosts.nodes[0][1]);
  text += medium_text("shared_memory", local);
  for (const auto& [bytes, processor] : probes.working_sets(hosts.nodes[0], local))
    text += fmt::format("\n[[working_set]]\nsize = \"{:.0f}K\"\n{}", bytes / 1024, rates_text(processor));
  return text;
}

struct Trial {
  std::string algorithm;
  std::int64_t bytes;
  double measured;
  double predicted = 0;  ///< on rank 0

  double error() const { return predicted / measured - 1; }
};

/// These need few steps however many ranks there are, and at these sizes a slow network is soon done.
std::vector<Trial> try_model(Job& job, Probes& probes, const std::string& text) {
  const Routes routes(parse_network({"the calibration", text}), job.team().size());
  const auto largest =
      static_cast<std::int64_t>(std::clamp(routes.network().wire.bandwidth * 0.02, 0x1p18, 0x1p23));
  std::vector<Trial> trials;
  for (const char* name : {"allreduce/rabenseifner", "allgather/bruck", "broadcast/binomial"}) {
    const Algorithm algorithm = built_in_algorithm(name);
    const RankSchedule own = probes.load(algorithm);
    const Collective collective(algorithm.kind(), routes.ranks(), 1);
    for (const std::int64_t size : {largest / 8, largest}) {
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

void report(const std::string& path, const std::string& text, const std::vector<Trial>& trials, bool json) {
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
       : print(fmt::format("{}\nWrote {}.\n\n{}The model's mean error is {:.0f}%.\n", text, printable(path),
                           table, mean_error * 100));
}

}  // namespace

ExitCode calibrate_command(Job& job, CommandLine& line) {
  std::string path;
  line.text("-o,--output", "FILE", path, "The network file to write");
  line.require("--output");
  job.add_options(line);
  line.examples({"mpirun -n 16 --host a:8,b:8 collrun calibrate --output cluster.toml",
                 "collsim tune --ranks 64 --network cluster.toml -o tuned/"});
  line.parse();

  const Hosts& hosts = job.team().hosts();
  job.ranks().agree_on_success([&] {
    if (job.team().size() < 2) throw UsageError("calibration needs at least 2 ranks; start it with mpirun");
    if (job.rank() == 0) require_writable(path);
  });
  Probes probes(job);
  const std::string text = measure_network(job, probes);
  job.require_no_input(path);
  job.ranks().agree_on_success([&] {
    if (job.rank() != 0) return;
    write_file(path, text);
    if (hosts.nodes != consecutive_nodes(job.team().size(), hosts.most_ranks()))
      print_note(
          "warning: the model gives every host the same number of consecutive ranks, which this job does "
          "not");
  });
  const std::vector<Trial> trials = try_model(job, probes, text);
  job.ranks().agree_on_success([&] {
    if (job.rank() == 0) report(path, text, trials, line.json());
  });
  return kFine;
}

}  // namespace collc::cli
