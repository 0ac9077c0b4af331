#include "runtime/check/pattern.h"

#include "runtime/check/rank_buffers.h"
#include "runtime/kernels/data_type.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

TEST(Pattern, CatchesOneCorruptedElement) {
  const Pattern pattern(Collective(CollectiveKind::allreduce, 1, 1), 5000, DataType::int32, ReduceOp::sum, 1);
  const RankBuffers buffers(pattern, 0, Placement::out_of_place);
  buffers.reset();
  EXPECT_EQ(buffers.check().count, 5000) << "poison is not a result";
  std::copy_n(buffers.input(), pattern.input_bytes(0), buffers.output());
  EXPECT_EQ(buffers.check().count, 0);
  buffers.output()[4 * 4321] ^= std::byte{1};
  EXPECT_EQ(buffers.check().count, 1);
  EXPECT_THAT(buffers.check().first, ::testing::StartsWith("element 4321 of rank 0's output is "));
  buffers.input()[0] ^= std::byte{1};
  EXPECT_EQ(buffers.check().count, 2);
}

TEST(Pattern, NoticesOneMissingRankInEveryTypeAndOperator) {
  for (const int ranks : {3, 300}) {
    Schedule schedule = built_in("reduce/chain:pieces=1", ranks).schedule;
    Step& dropped = schedule.ranks[2].lanes[0].steps[0];
    ASSERT_EQ(dropped.type, StepType::rrs);
    dropped.type = StepType::rcs;
    dropped.dst = {Buffer::output, 0};
    for (const auto& [type, op] : all_reductions()) {
      if (ranks > 3 && (type > DataType::float64 || op > ReduceOp::max)) continue;  // it takes long
      EXPECT_GT(replay(schedule, {.count = 20'000, .type = type, .op = op}).mistakes.count, 0)
          << name_of(type) << " " << name_of(op) << " " << ranks;
    }
  }
}

TEST(Pattern, StaysExactInNarrowTypesOnManyRanks) {
  const VerifiedSchedule tree = built_in("allreduce/tree", 600);
  for (const DataType type : {DataType::bfloat16, DataType::float16}) {
    for (const ReduceOp op : {ReduceOp::sum, ReduceOp::prod, ReduceOp::avg}) {
      EXPECT_TRUE(replays_right(tree, {.count = 40, .type = type, .op = op}));
    }
  }
}

}  // namespace
}  // namespace collc::test
