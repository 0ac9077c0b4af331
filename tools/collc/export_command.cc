#include <fmt/core.h>

#include "compiler/cli/schedule_options.h"
#include "compiler/export/cpp.h"
#include "compiler/export/goal.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "tools/cli/network/network_options.h"
#include "tools/cli/reports/plans.h"
#include "tools/collc/commands.h"
#include "tools/collc/schedule_output.h"
#include "tools/collc/written.h"

namespace collc::cli {
namespace {

constexpr std::array<std::string_view, 5> kExportFormats{"cpp", "goal", "msccl", kPlanTarget, "rccl"};

}  // namespace

ExitCode export_command(CommandLine& line) {
  std::string spelling;
  std::string format;
  std::string path;
  std::string function;
  std::optional<std::int64_t> size;
  line.positional("SCHEDULE", spelling, kScheduleHelp);
  line.option("--to", "FORMAT", "cpp, goal, msccl, mscclpp or rccl", [&](const std::string& name) {
    format = is_plan_target(name) ? kPlanTarget : lower_case(name);
    if (std::ranges::count(kExportFormats, format) == 0)
      throw UsageError(fmt::format("{} is none of cpp, goal, msccl, mscclpp and rccl", in_quotes(name)));
  });
  line.suggest("--to", kExportFormats);
  line.text("-o,--output", "OUT", path, "The file to write, or - for standard output");
  line.text("--function", "NAME", function,
            "For cpp: write this function for an application to call, and no main");
  line.size("--size", size,
            "The larger of a rank's input and output: for goal (default: 1M), or for mscclpp, which uses "
            "packets up to 1M");
  const ScheduleOptions options(line);
  NetworkOptions network(line);
  const ScheduleOutput output(line);
  line.require("--to");
  line.require("--output");
  line.examples({"collc export ring8.xml --to cpp -o ring8.cc",
                 "collc export best.xml --to mscclpp --ranks-per-node 8 -o plan.json",
                 "collc export theirs.xml --to rccl -o for-rccl.xml",
                 "collc export allgather/bruck --ranks 12 --to goal --size 64K -o bruck.goal"});
  line.parse();
  check_output(line, path);
  if (!function.empty() && format != "cpp") throw UsageError("--function goes with --to cpp");
  if (size && format != "goal" && format != kPlanTarget)
    throw UsageError("--size goes with --to goal or mscclpp");
  if (output.has_settings() && (format == "cpp" || format == "goal"))
    throw UsageError("--min-bytes, --max-bytes and --proto go with --to msccl, mscclpp or rccl");

  if (format == kPlanTarget && network.is_given()) network.expect_gpus();
  std::optional<Progress> progress(std::in_place);
  const CompileOptions compile_options = network.compile_options(options, *progress);
  VerifiedSchedule verified = verify_with_progress(options.load(spelling, compile_options), compile_options);
  std::optional<Written> written;
  if (format == "cpp") {
    write_file(path, to_cpp(verified, function));
  } else if (format == "goal") {
    write_file(path, to_goal(verified.schedule, size.value_or(1 << 20) / verified.schedule.loop_chunks));
  } else if (format == kPlanTarget) {
    const int ranks = verified.schedule.rank_count();
    const PlanOptions plan{
        hosts_for_plan(ranks, network.is_given() ? &network.routes(ranks, options) : nullptr,
                       options.ranks_per_node(), options.is_round_robin(), compile_options.on_print),
        output.uses_packets(verified.schedule, size)};
    written = output.write_plan(verified.schedule, plan, path, *progress);
  } else {
    output.write(verified, &find_gpu_target(format), path, *progress);
  }
  progress.reset();
  report_written(line, path, written.value_or(Written::of(verified.schedule, verified.report.verdict)));
  return kFine;
}

}  // namespace collc::cli
