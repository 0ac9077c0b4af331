#include "sim/replay/replay.h"

#include "runtime/kernels/data_type.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

using ::testing::ElementsAre;

TEST(Replay, RingAndTreeAreRightAtAnyCount) {
  for (const char* name : {"allreduce/ring", "allreduce/tree"}) {
    for (const int ranks : {1, 2, 3, 8}) {
      for (const Placement placement : kPlacements) {
        const VerifiedSchedule verified = built_in(name, ranks, placement);
        for (const std::size_t count : {0, 1, 7, 100'003}) {
          for (const std::uint64_t seed : {1, 2}) {
            EXPECT_TRUE(replays_right(verified, {.count = count, .placement = placement, .seed = seed}));
          }
        }
      }
    }
  }
}

TEST(Replay, EveryTypeAndOperatorIsRight) {
  for (const char* name : {"allreduce/ring", "reduce_scatter/recursive_halving", "scan/doubling"}) {
    const VerifiedSchedule verified = built_in(name, 5);
    for (std::size_t type = 0; type < kTypeNames.size(); ++type) {
      for (std::size_t op = 0; op < kOpNames.size(); ++op) {
        EXPECT_TRUE(replays_right(
            verified, {.count = 211, .type = static_cast<DataType>(type), .op = static_cast<ReduceOp>(op)}))
            << kTypeNames[type] << " " << kOpNames[op];
      }
    }
  }
}

TEST(Replay, ThePlanAdaptsAScheduleToTheOtherPlacement) {
  for (const std::string& name : built_in_names()) {
    for (const Placement compiled : kPlacements) {
      const VerifiedSchedule verified = built_in(name, 5, compiled, 2);
      const Placement called =
          compiled == Placement::in_place ? Placement::out_of_place : Placement::in_place;
      for (const std::size_t count : {3, 301, 40'001}) {
        EXPECT_TRUE(replays_right(
            verified, {.count = count, .op = ReduceOp::avg, .placement = called, .seed = count / 2}));
      }
    }
  }
}

TEST(Replay, ThePlanProtectsAnInputThatTheScheduleOverwrites) {
  const std::string lane = "\n s i0\n rrc i0\n cpy i0 o0";
  EXPECT_TRUE(replays_right(
      require_sound(sketch("allreduce 1\n gpu\n tb 1 1" + lane + "\n gpu\n tb 0 0" + lane)), {.count = 100}));
}

TEST(Replay, ThePlanSuppliesTheOutputOfANonRoot) {
  const Schedule schedule =
      sketch("reduce 1 root=0\n gpu\n tb -1 1\n rrc i0 o0\n gpu\n tb 0 -1\n cpy i0 o0\n s o0");
  EXPECT_TRUE(replays_right(require_sound(schedule), {.count = 100}));
}

TEST(Replay, ShowsWhereADeadlockIsStuck) {
  const Schedule schedule =
      sketch("allreduce 1\n gpu\n tb 1 1\n rrc i0 o0\n s i0\n gpu\n tb 0 0\n rrc i0 o0\n s i0");
  EXPECT_THAT(replay(schedule, {.count = 4}).stuck,
              ElementsAre("rank 0 tb 0 step 0 (rrc) waits for a message from rank 1",
                          "rank 1 tb 0 step 0 (rrc) waits for a message from rank 0"));
}

TEST(Replay, SticksWithLessBufferingThanTheVerifierFound) {
  const VerifiedSchedule ring = built_in("allreduce/ring", 4);
  ASSERT_EQ(ring.report.summary.buffering, 2);
  EXPECT_FALSE(replay(ring.schedule, {.count = 4, .buffering = 1, .limits = {64, 1}}).stuck.empty());
  EXPECT_TRUE(replay(ring.schedule, {.count = 4, .buffering = 2, .limits = {64, 1}}).stuck.empty());
}

TEST(Replay, ShowsARaceUnderSomeSeedsOnly) {
  const Schedule schedule = sketch(
      "allreduce 1 inplace=1\n gpu\n tb 1 -1\n s i0\n tb -1 1\n rrc i0\n gpu\n tb 0 0\n s i0\n rrc i0");
  int wrong_runs = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const ReplayOptions options{.count = 4, .placement = Placement::in_place, .seed = seed};
    const std::int64_t wrong = replay(schedule, options).mistakes.count;
    EXPECT_EQ(replay(schedule, options).mistakes.count, wrong) << "a seed repeats its run";
    wrong_runs += wrong > 0 ? 1 : 0;
  }
  EXPECT_GT(wrong_runs, 0);
  EXPECT_LT(wrong_runs, 40);
}

}  // namespace
}  // namespace collc::test
