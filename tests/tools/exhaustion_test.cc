// What the programs do when memory or threads run out.
#include <fmt/core.h>

#include "compiler/support/range.h"
#include "tests/support/memory.h"
#include "tests/support/process.h"

namespace collc::test {
namespace {

class Exhaustion : public InDirectory {
 protected:
  void SetUp() override {
    if (kSanitized) GTEST_SKIP() << "the sanitizers need more address space than any of these limits";
  }

  /// Fails one of these allocations in each run, and goes on by one part in `fineness`.
  void expect_clean_ends(const std::string& command, int first_thread, Range allocations,
                         int fineness) const {
    int failures = 0;
    for (int nth = allocations.begin; nth < allocations.end; nth += nth / fineness + 1) {
      const Outcome outcome = run(fmt::format(
          "COLLC_TEST_FAILING_FROM={} COLLC_TEST_FAILING_NEW={} LD_PRELOAD=$BUILD/tests/libfailing_new.so {}",
          first_thread, nth, command));
      if (outcome.code == 0) continue;
      ++failures;
      EXPECT_THAT(outcome, ExitsSaying(3, "out of memory")) << "allocation " << nth;
    }
    EXPECT_GT(failures, 0);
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
  // Thread 1 runs the race, and starts the later ones, which compile and time its entrants.
  const std::string synth = "collc synth allreduce --ranks 4 -o x.xml";
  expect_clean_ends(synth, 1, {1, 400'000}, 8);
  expect_clean_ends(synth, 2, {500, 20'000}, 40);
}

TEST_F(Exhaustion, SimulationEndsCleanlyWhereverMemoryRunsOut) {
  ASSERT_THAT(run("collc compile allreduce/ring --ranks 3 -o s.xml"), Exits(0));
  constexpr int kWellAfterMainStarts = 1500;
  expect_clean_ends("collsim s.xml --size 1K --trace t.json --json", 0, {kWellAfterMainStarts, 5000}, 50);
}

}  // namespace
}  // namespace collc::test
