// What programs pay outside tight loops, beside MPI and in turns with it: a new communicator, many of them,
// and a rank that comes late.
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "collc/communicator.h"
#include "compiler/support/clock.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "runtime/harness/job.h"
#include "runtime/harness/stopwatch.h"

namespace collc::cli {
namespace {

constexpr int kSamples = 41;

/// All ranks, with MPI's own algorithms even where the drop-in is turned on.
MPI_Comm plain_world() {
  static const PlainMpiCommunicator world(MPI_COMM_WORLD);
  return world.get();
}

void barrier() { check_mpi(MPI_Barrier(plain_world()), "wait for all ranks"); }

void sum_one(Communicator& communicator) {
  std::array<int, 1> one{1};
  communicator.allreduce(one, one);
  if (one[0] != communicator.size()) throw ScheduleError("the sum is wrong");
}

void sum_one(MPI_Comm communicator) {
  int one = 1;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, communicator), "sum");
}

void report(Job& job, std::string_view what, const std::vector<double>& ours,
            const std::vector<double>& theirs) {
  if (job.rank() != 0) return;
  print(fmt::format("| {} | {} | {} | {:.2f} |\n", what, format_time(median(ours)),
                    format_time(median(theirs)), median_ratio(ours, theirs)));
}

void time_new_communicator(Job& job) {
  const auto ours = [] {
    Communicator fresh(plain_world());
    sum_one(fresh);
  };
  const auto theirs = [] {
    MPI_Comm fresh = MPI_COMM_NULL;
    check_mpi(MPI_Comm_dup(plain_world(), &fresh), "duplicate a communicator");
    sum_one(fresh);
    check_mpi(MPI_Comm_free(&fresh), "free a communicator");
  };
  const auto seconds = time_comparison({.candidates = {{ours}, {theirs}},
                                        .barrier = barrier,
                                        .bytes = 16 << 10,
                                        .warmups = 5,
                                        .samples = kSamples},
                                       job.ranks());
  report(job, "make a communicator, one allreduce, destroy it", seconds[0], seconds[1]);
}

/// On the rank that comes late. Its first call finds the others' data, and its second must wait for them to
/// wake.
template <class Ranks>
double answer_seconds(Job& job, Ranks& communicator) {
  barrier();
  if (job.rank() == 0) std::this_thread::sleep_for(std::chrono::milliseconds(40));
  const double start = clock_seconds();
  sum_one(communicator);
  sum_one(communicator);
  return clock_seconds() - start;
}

void time_late_rank(Job& job, Communicator& with_mpi) {
  // One from a bootstrap has no MPI to keep moving, so only a peer wakes it.
  Communicator without_mpi(job.mpi());
  MPI_Comm world = plain_world();
  std::array<std::vector<double>, 3> seconds;
  for (int sample = 0; sample < kSamples; ++sample) {
    seconds[0].push_back(answer_seconds(job, with_mpi));
    seconds[1].push_back(answer_seconds(job, without_mpi));
    seconds[2].push_back(answer_seconds(job, world));
  }
  report(job, "two allreduces, by a rank that comes 40 ms late", seconds[0], seconds[2]);
  report(job, "the same, on a communicator from a bootstrap", seconds[1], seconds[2]);
}

void measure_many(Job& job) {
  constexpr int kMany = 1000;
  const auto usage = [] {
    double pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return std::pair(pages * static_cast<double>(sysconf(_SC_PAGESIZE)),
                     std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}));
  };
  const auto [bytes, descriptors] = usage();
  std::vector<Communicator> all;
  while (all.size() < kMany) sum_one(all.emplace_back(MPI_COMM_WORLD));
  const auto [later_bytes, later_descriptors] = usage();
  if (job.rank() != 0) return;
  print(fmt::format("1,000 communicators in use add {} each, and {} in all\n",
                    format_size((later_bytes - bytes) / kMany),
                    counted(later_descriptors - descriptors, "descriptor")));
}

ExitCode run(Job& job, CommandLine& line) {
  job.add_options(line);
  line.parse();
  if (job.rank() == 0) print("| case | collc | MPI | ratio |\n");
  Communicator first(MPI_COMM_WORLD);
  sum_one(first);
  time_new_communicator(job);
  time_late_rank(job, first);
  measure_many(job);
  return kFine;
}

}  // namespace
}  // namespace collc::cli

int main(int argc, char** argv) {
  return collc::cli::run_job("team_benchmark",
                             "Times new communicators and late ranks beside MPI's. Start it with mpirun.",
                             collc::cli::run, argc, argv);
}
