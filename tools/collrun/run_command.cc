#include <fmt/format.h>

#include "tools/cli/schedule_options.h"
#include "tools/collrun/commands.h"
#include "tools/harness/schedule_subject.h"

namespace collc::cli {
namespace {

/// XML runs in the placements that it is for. An algorithm is compiled for both.
std::unique_ptr<Subject> load_subject(Job& job, const std::string& spelling, const ScheduleOptions& options) {
  auto subject = std::make_unique<ScheduleSubject>(job, spelling);
  const bool is_xml = names_xml(spelling);
  CompileOptions compile = options.compile_options(nullptr);
  compile.ranks = is_xml ? 0 : job.session().size();
  compile.nodes = job.session().hosts().nodes;
  if (job.rank() == 0) compile.on_print = print_note;

  std::optional<VerifiedSchedule> verified;
  const auto load_for = [&](Placement placement) {
    compile.placement = placement;
    job.bootstrap().agree_on_success([&] {
      if (!is_xml || !verified) verified = require_sound(options.load(spelling, compile));
    });
    compile.on_print = nullptr;
  };
  std::vector<Placement> placements = options.placements();
  load_for(placements.empty() ? Placement::out_of_place : placements[0]);
  if (placements.empty())
    placements =
        is_xml ? verified->schedule.placements() : std::vector{Placement::out_of_place, Placement::in_place};
  job.bootstrap().require_same("the number of placements", std::to_string(placements.size()));
  for (const Placement placement : placements) {
    if (placement != placements[0]) load_for(placement);
    subject->add(*verified, placement);
  }
  return subject;
}

}  // namespace

ExitCode run_command(Job& job, CommandLine& line) {
  std::string spelling;
  line.positional("SCHEDULE", spelling, kScheduleHelp);
  const SweepOptions sweep_options(line);
  const ScheduleOptions schedule_options(line, ScheduleOptions::Ranks::given_by_mpirun);
  job.add_options(line);
  line.examples({"mpirun -n 8 collrun ring8.xml -b 8 -e 64M -f 2",
                 "mpirun -n 2 collrun allreduce/ring -b 64K -e 16M --vs-mpi"});
  line.parse();
  return sweep(job, *load_subject(job, spelling, schedule_options), sweep_options, line.json());
}

}  // namespace collc::cli
