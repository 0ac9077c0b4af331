#include "runtime/harness/job.h"

#include <cstdlib>
#include <thread>

#include "compiler/support/command_files.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"

namespace collc::cli {

std::optional<std::int64_t> launched_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (const char* value = std::getenv(name)) return parse_integer(value);
  }
  return std::nullopt;
}

Job::~Job() {
  team_.reset();
  if (started_mpi_) MPI_Finalize();
}

void Job::add_options(CommandLine& line) {
  needs_mpi_ = true;
  line.redirect({"--ranks", "--ranks-per-node", "-np", "--np"},
                "the ranks come from mpirun, as in `mpirun -n 8 collrun ...`");
  line.option("--transport", "KIND", "auto (default), shm, tag, am or rma",
              [this](const std::string& name) { options_.transport = parse_transport(name); });
  line.suggest("--transport", kTransportNames);
  line.option("-T,--timeout", "SECONDS",
              "Give up after this long with no progress; 0 never does (default: 60)",
              [this](const std::string& text) { options_.timeout = parse_seconds(text); });
}

MpiBootstrap& Job::mpi() {
  if (!mpi_) {
    int running = 0;
    check_mpi(MPI_Initialized(&running), "tell whether it runs");
    if (running == 0) check_mpi(MPI_Init(nullptr, nullptr), "start");
    started_mpi_ = running == 0;
    ranks_.emplace(mpi_.emplace(MPI_COMM_WORLD));
  }
  return *mpi_;
}

Consensus& Job::ranks() {
  mpi();
  return ranks_.value();
}

Team& Job::team() {
  if (!team_) team_ = mpi().connect(ranks(), options_);
  return *team_;
}

Device* Job::device(bool wanted) {
  const int position = team().hosts().position(rank());
  Device* opened = nullptr;
  ranks().agree_on_success([&] { opened = wanted ? &open_device(position) : nullptr; });
  return opened;
}

void Job::require_no_input(const std::string& path) {
  const std::vector<std::string> paths =
      ranks().gather_results([&] { return rank() == 0 ? std::filesystem::absolute(path).string() : ""; });
  ranks().agree_on_success([&] { CommandFiles::require_no_input(rank() == 0 ? path : paths[0]); });
}

bool Job::speaks() {
  try {
    throw;
  } catch (const HelpText&) {
    return launched_rank().value_or(0) == 0;
  } catch (const std::exception& error) {
    // A rank that left early would make mpirun kill rank 0 before it has spoken, so all wait in MPI_Finalize.
    if (!mpi_) return !needs_mpi_ || !launched_rank() || rank() == 0;
    if (ranks_->is_agreed(std::current_exception())) return rank() == 0;
    failed_alone_ = true;
    const auto* of_run = dynamic_cast<const RunError*>(&error);
    const bool reports = of_run == nullptr || !of_run->is_echo();
    if (!reports) std::this_thread::sleep_for(SharedFailure::kTimeToSpeak);
    return reports;
  }
}

int Job::run(Program program, int argc, const char* const* argv) {
  program.speaks = [this] { return speaks(); };
  const ExitCode code = run_program(program, argc, argv);
  if (!failed_alone_) return code;
  // MPI_Finalize would wait for ranks that may never come. An exit makes mpirun end them.
  std::fflush(nullptr);
  std::_Exit(code);
}

int run_job(std::string name, std::string summary, ExitCode (*command)(Job&, CommandLine&), int argc,
            const char* const* argv) {
  Job job;
  return job.run({std::move(name),
                  std::move(summary),
                  {{"", "", [&](CommandLine& line) { return command(job, line); }}}},
                 argc, argv);
}

}  // namespace collc::cli
