#include <fmt/core.h>

#include "compiler/cli/schedule_options.h"
#include "compiler/support/text.h"
#include "tools/cli/network/network_options.h"
#include "tools/collc/commands.h"
#include "tools/collc/schedule_output.h"
#include "tools/collc/written.h"

namespace collc::cli {

ExitCode compile_command(CommandLine& line) {
  std::string algorithm;
  std::string path;
  const GpuTarget* target = nullptr;
  line.positional("ALGORITHM", algorithm, "A built-in name (see `collc list`) or a .coll file");
  line.text("-o,--output", "OUT", path, "x.xml, or dir/ for one file a rank");
  const ScheduleOptions options(line, {.xml = false});
  NetworkOptions network(line);
  line.option("--target", "GPU", "Write the dialect of msccl or rccl",
              [&](const std::string& name) { target = &find_gpu_target(name); });
  line.suggest("--target", kGpuTargetNames);
  const ScheduleOutput output(line);
  line.require("--output");
  line.require("--ranks");
  line.exclude("--in-place", "--out-of-place");
  line.examples({"collc compile allreduce/ring --ranks 8 -o ring8.xml",
                 "collc compile allreduce/tree --set arity=4 --ranks 64 --in-place -o tree/",
                 "collc compile mine.coll --ranks 16 --ranks-per-node 8 --target rccl -o mine.xml"});
  line.parse();
  check_output(line, path);
  if (lower_case(path).ends_with(".json"))
    throw UsageError("this command writes XML; for a plan in JSON, use `collc export --to mscclpp`");
  if (names_xml(algorithm)) {
    throw UsageError(fmt::format("{} is not a .coll file; for XML there are `collc check` and `collc export`",
                                 printable(algorithm)));
  }

  VerifiedSchedule verified;
  {
    Progress progress;
    const CompileOptions compile_options = network.compile_options(options, progress);
    verified = verify_with_progress(options.load(algorithm, compile_options), compile_options);
    output.write(verified, target, path, progress, {.may_span_hosts = compile_options.nodes.size() != 1});
  }
  report_written(line, path, Written::of(verified.schedule, verified.report.verdict));
  return kFine;
}

}  // namespace collc::cli
