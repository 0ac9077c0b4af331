// The main of a program that `collc export --to cpp` wrote.
#include <fmt/core.h>

#include <filesystem>

#include "collc/steps.h"
#include "compiler/support/text.h"
#include "runtime/api/spelled_schedule.h"
#include "runtime/harness/schedule_target.h"

namespace collc {

/// libcollc looks it up by name.
extern "C" int collc_run_main(const steps::Table& table, int argc, char** argv) {
  cli::Job job;
  const std::string program = printable(std::filesystem::path(argv[0]).filename().string());
  const auto run = [&](cli::CommandLine& line) {
    const cli::SweepOptions options(line);
    job.add_options(line);
    line.examples({fmt::format("mpirun -n {} {} -b 8 -e 64M -f 2", table.ranks.size(), program)});
    line.parse();
    RankSchedule own;
    job.ranks().agree_on_success(
        [&] { own = job.team().load(table.name, [&] { return to_schedule(table); }); });
    cli::ScheduleTarget target(job, own.header.name, !options.proportions.empty());
    for (const Placement placement :
         cli::default_placements(own.header.placements(), {own.header.kind, target.is_uneven()}))
      target.add(own, placement);
    return sweep(job, target, options, line.json());
  };
  return job.run(
      {program, "Runs one schedule over UCX, checks every element, and times it.", {{"", "", run}}}, argc,
      argv);
}

}  // namespace collc
