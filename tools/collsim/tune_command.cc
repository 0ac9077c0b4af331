#include <nlohmann/json.hpp>

#include "compiler/support/text.h"
#include "sim/tune/tuner.h"
#include "tools/cli/tuning/tuning.h"
#include "tools/cli/workload/workload_tuner.h"
#include "tools/collsim/commands.h"
#include "tools/collsim/library_baseline.h"
#include "tools/collsim/workload_line.h"

namespace collc::cli {
namespace {

WorkloadTuner::Result tune_for(WorkloadStudy& study, const Tuning& tuning) {
  Progress progress;
  return WorkloadTuner(study, {tuning.spellings(), tuning.collectives(),
                               [&](std::string_view stage) { progress.show(stage); }})
      .tune_into(tuning.directory());
}

void report(const WorkloadTuner::Result& result, const Workload& workload, const std::string& folder,
            bool as_json) {
  const auto& [tables, untuned_seconds, seconds] = result;
  const double gain = seconds > 0 ? untuned_seconds / seconds : 1;
  if (as_json) {
    return print_json({{"time_us", seconds * 1e6},
                       {"untuned_time_us", untuned_seconds * 1e6},
                       {"speedup", gain},
                       {"tables", to_json(tables)},
                       {"assumptions", workload.assumptions}});
  }
  if (tables.empty()) {
    print(
        fmt::format("No schedule was found that serves this program better than the automatic choice, with "
                    "which it takes {}.\n",
                    format_time(untuned_seconds)));
  } else {
    print(fmt::format("{}\n\nWith COLLC_SCHEDULES={}, expect {} in place of {}: {:.2f} times as fast.\n",
                      describe(tables), printable(folder), format_time(seconds), format_time(untuned_seconds),
                      gain));
  }
  for (const std::string& assumption : workload.assumptions) print(fmt::format("assumed: {}\n", assumption));
}

void tune_all_sizes(Tuning& tuning, const ScheduleOptions& options, NetworkOptions& network_options) {
  for (const int ranks : options.rank_counts())
    network_options.routes(ranks, options);  // its errors come before any work
  LibraryBaseline baseline;
  for (const int ranks : options.rank_counts()) {
    Progress progress;
    const Routes& routes = network_options.routes(ranks, options);
    const CompileOptions compile_options = network_options.compile_options(options, progress, ranks);
    TuningTable table{ranks, describe(routes.network())};
    if (!compile_options.nodes.empty())
      table.layout = TunedLayout::of(
          compile_options.nodes, routes.network().knows_hosts ? NetworkModel::of(routes) : NetworkModel());
    tuning.load(compile_options, routes, options.rank_counts());
    tuning.require_writable(table);
    for (const CollectiveKind kind : tuning.collectives()) {
      const std::vector<Curve> curves = race(tuning.entrants(kind), routes, tuning.sizes(),
                                             {compile_options.on_stage, compile_options.on_print});
      std::ranges::copy(choices_from(kind, curves, tuning.sizes()), std::back_inserter(table.choices));
      if (network_options.has_nccl())
        baseline.add(kind, compile_options.root, routes, tuning.sizes(), curves);
    }
    tuning.write(std::move(table));
  }
  baseline.is_empty() ? tuning.report()
                      : tuning.report(baseline.text() + "\n", {{"baseline", baseline.json()}});
}

}  // namespace

ExitCode tune_command(CommandLine& line) {
  Tuning tuning(line);
  const ScheduleOptions options(line, {.parameters = false, .xml = false, .rank_counts = true});
  NetworkOptions network_options(line);
  network_options.offer_library(line, "show the gain over what it would run");
  std::string workload;
  line.text("--workload", "PATH", workload,
            "Tune for the calls of this profile or trace; the options below go with it");
  WorkloadLine workload_line(line);
  for (const char* option :
       {"--minbytes", "--maxbytes", "--stepfactor", "--size", "--root", "--in-place", "--out-of-place"})
    line.exclude("--workload", option);
  line.examples({"collsim tune --workload run/ --network cluster.toml -o tuned/",
                 "collsim tune --ranks 16,32,64 --network cluster.toml -o tuned/",
                 "collsim tune mine.coll --ranks 16 --collective allreduce -o tuned/"});
  line.parse();

  const std::vector<int>& ranks = options.rank_counts();
  if (!line.given("--workload")) {
    if (ranks.empty()) throw UsageError("--ranks or --workload is required");
    if (const char* option = workload_line.given_option())
      throw UsageError(fmt::format("{} goes with --workload", option));
    tune_all_sizes(tuning, options, network_options);
    return kFine;
  }
  if (ranks.size() > 1) throw UsageError("--workload takes only one number in --ranks");
  const std::unique_ptr<WorkloadStudy> study =
      workload_line.study(workload, network_options, options, ranks.empty() ? 0 : ranks[0]);
  report(tune_for(*study, tuning), study->workload(), tuning.directory(), line.json());
  return kFine;
}

}  // namespace collc::cli
