#include "runtime/harness/schedule_target.h"
#include "tests/runtime/ranks/world.h"

namespace collc::test {
namespace {

class CorruptingTarget final : public cli::ScheduleTarget {
 public:
  CorruptingTarget(cli::Job& job, bool corrupts)
      : ScheduleTarget(job, "corrupted", false), corrupts_(corrupts) {}

  void run(const Call& call, Placement placement) override {
    ScheduleTarget::run(call, placement);
    if (corrupts_) static_cast<float*>(call.output)[77] += 1;
  }

 private:
  bool corrupts_;
};

TEST(Harness, CatchesOneCorruptedElementOnOneRank) {
  cli::Job job;
  cli::CommandLine line("collrun", "", {"--count", "1000", "-n", "1"});
  const cli::SweepOptions options(line);
  line.parse();
  CorruptingTarget target(job, job.rank() == 1);
  target.add(job.team().load("ring", [&] { return built_in("allreduce/ring", job.team().size()).schedule; }),
             Placement::out_of_place);
  EXPECT_EQ(cli::sweep(job, target, options, false), cli::kWrong);
}

// After a call of MPI's own, one rank may wait for us while a peer still needs its part of that call.
TEST(Harness, KeepsMpiMovingWhileTheTeamWaits) {
  cli::Job job;
  int idle_calls = 0;
  job.options() = {.timeout = 10, .on_idle = [&] { ++idle_calls; }};
  Team& team = job.team();
  int value = job.rank() == 0 ? 42 : 0;
  MPI_Request request = MPI_REQUEST_NULL;
  if (job.rank() == 1) MPI_Irecv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
  team.barrier();
  if (job.rank() == 0) MPI_Ssend(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  team.barrier();
  if (job.rank() != 1) return;
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(value, 42);
  EXPECT_GT(idle_calls, 0);
}

}  // namespace
}  // namespace collc::test
