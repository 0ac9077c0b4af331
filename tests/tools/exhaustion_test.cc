// What the programs do when memory or threads run out.
#include <fmt/core.h>

#include "tests/support/memory.h"
#include "tests/support/process.h"

namespace collc::test {
namespace {

class Exhaustion : public InDirectory {
 protected:
  void SetUp() override {
    if (kSanitized) GTEST_SKIP() << "the sanitizers need more address space than any of these limits";
  }
};

TEST_F(Exhaustion, ProgramsPastTheLimitOnMovesAreRefusedInLittleMemory) {
  for (const char* command :
       {"collc compile allreduce/ring --ranks 65536 -o x.xml", "collsim allgather/ring --ranks 65536",
        "collc check allreduce/bidirectional_ring --ranks 65536",
        "collc check allreduce/one_shot --ranks 65536",
        "collc check allreduce/tree:pieces=1000000 --ranks 64"}) {
    EXPECT_THAT(run(fmt::format("ulimit -v {}; {}", 512 << 10, command)),
                ExitsSaying(1, "moves more than the limit of 33,554,432 runs"))
        << command;
  }
}

TEST_F(Exhaustion, TooManyInstancesOfALargeProgramAreRefusedInLittleMemory) {
  EXPECT_THAT(run("ulimit -v 524288; collc check allreduce/ring --ranks 4096 --instances 4"),
              ExitsSaying(2, "4 instances take the schedule past the limits"));
}

TEST_F(Exhaustion, SynthesisNeedsNoThreads) {
  const std::string synth = "collc synth allgather --network dgx1 -o ";
  ASSERT_THAT(run(synth + "free.xml"), Exits(0));
  // A thread's stack is as large as this limit on the main one, and so does not fit.
  const Outcome outcome = run("ulimit -s 4000000 || exit 77; ulimit -v 2000000; " + synth + "alone.xml");
  if (outcome.code == 77) GTEST_SKIP() << "the limit on the stack cannot be raised here";
  ASSERT_THAT(outcome, Exits(0));
  EXPECT_EQ(read("alone.xml"), read("free.xml"));
}

TEST_F(Exhaustion, SynthesisEndsCleanlyWhereverMemoryRunsOut) {
  int failures = 0;
  for (int nth = 1; nth < 400'000; nth += nth / 8 + 1) {
    const Outcome outcome =
        run(fmt::format("COLLC_TEST_FAILING_NEW={} LD_PRELOAD=$BUILD/tests/libfailing_new.so collc synth "
                        "allreduce --ranks 4 -o x.xml",
                        nth));
    if (outcome.code == 0) continue;
    ++failures;
    EXPECT_THAT(outcome, ExitsSaying(3, "out of memory")) << nth;
  }
  EXPECT_GT(failures, 0);
}

TEST_F(Exhaustion, SimulationEndsCleanlyWhereverMemoryRunsOut) {
  ASSERT_THAT(run("collc compile allreduce/ring --ranks 3 -o s.xml"), Exits(0));
  constexpr int kWellAfterMainStarts = 1500;
  int failures = 0;
  for (int nth = kWellAfterMainStarts; nth < 5000; nth += 53) {
    const Outcome outcome =
        run(fmt::format("COLLC_TEST_FAILING_MAIN={} LD_PRELOAD=$BUILD/tests/libfailing_new.so collsim s.xml "
                        "--size 1K --trace t.json --json",
                        nth));
    if (outcome.code == 0) continue;
    ++failures;
    EXPECT_THAT(outcome, ExitsSaying(3, "out of memory")) << nth;
  }
  EXPECT_GT(failures, 0);
}

}  // namespace
}  // namespace collc::test
