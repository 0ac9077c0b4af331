#include "tests/runtime/ranks/world.h"
#include "tools/harness/schedule_subject.h"

namespace collc::test {
namespace {

class CorruptingSubject final : public cli::ScheduleSubject {
 public:
  CorruptingSubject(cli::Job& job, bool corrupts) : ScheduleSubject(job, "corrupted"), corrupts_(corrupts) {}

  void run(const Call& call, Placement placement) override {
    ScheduleSubject::run(call, placement);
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
  CorruptingSubject subject(job, job.rank() == 1);
  subject.add(built_in("allreduce/ring", job.session().size()), Placement::out_of_place);
  EXPECT_EQ(cli::sweep(job, subject, options, false), cli::kWrong);
}

}  // namespace
}  // namespace collc::test
