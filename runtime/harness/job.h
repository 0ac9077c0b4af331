#pragma once

#include <memory>
#include <optional>

#include "compiler/cli/program.h"
#include "runtime/core/team_bootstrap.h"
#include "runtime/mpi/mpi_bootstrap.h"

namespace collc::cli {

/// As the launcher tells it, with no need to start MPI. Nothing if no launcher started this process.
std::optional<std::int64_t> launched_rank();

/// This process as one rank of an mpirun job. MPI starts when it is first needed, so --help needs none.
class Job {
 public:
  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  /// --transport and --timeout.
  void add_options(CommandLine& line);
  /// Changes count until the team is made.
  TeamOptions& options() { return options_; }
  MpiBootstrap& mpi();
  Consensus& ranks();
  /// Collective the first time.
  Team& team();
  /// Collective. The ranks of a host take its GPUs in turn. Null on a rank that wants none.
  Device* device(bool wanted = true);
  int rank() { return mpi().rank(); }
  /// Collective. Rank 0 writes outputs, but cannot tell alone whether one is a file that another rank has
  /// read.
  void require_no_input(const std::string& path);

  /// Runs the program on this rank. One rank tells of an error, and a failed run ends the whole job.
  int run(Program program, int argc, const char* const* argv);

 private:
  bool speaks();

  TeamOptions options_{.timeout = 60};
  std::optional<MpiBootstrap> mpi_;
  std::optional<Consensus> ranks_;
  Team::Owner team_;
  bool needs_mpi_ = false;  ///< the command is one for all ranks together
  bool started_mpi_ = false;
  bool failed_alone_ = false;  ///< the other ranks may not know, or may be gone
};

/// The whole main of a program that has one command.
int run_job(std::string name, std::string summary, ExitCode (*command)(Job&, CommandLine&), int argc,
            const char* const* argv);

}  // namespace collc::cli
