#include "compiler/language/evaluate.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

using ::testing::HasSubstr;

Contents contents_of(std::string_view name, int ranks, int root = 0) {
  return *compile(built_in_algorithm(name),
                  {.ranks = ranks, .root = root, .nodes = consecutive_nodes(ranks, 2)})
              .report.contents;
}

TEST(Contents, TellWhetherRanksCombineInOrder) {
  for (const int ranks : {3, 6, 8, 13}) {
    for (const char* name :
         {"allreduce/recursive_doubling", "allreduce/one_shot", "allreduce/in_order", "reduce/in_order",
          "reduce_scatter/in_order", "scan/doubling", "scan/chain", "exscan/doubling", "exscan/chain"}) {
      for (int root = 0; root < ranks; ++root)
        EXPECT_TRUE(contents_of(name, ranks, root).in_rank_order) << name << " " << ranks;
    }
    EXPECT_FALSE(contents_of("allreduce/ring", ranks).in_rank_order);
  }
  EXPECT_FALSE(contents_of("allreduce/rabenseifner", 4).in_rank_order);
  EXPECT_TRUE(contents_of("reduce/binomial", 8, 0).in_rank_order);
  EXPECT_FALSE(contents_of("reduce/binomial", 8, 3).in_rank_order);
}

TEST(Contents, TellWhetherBlocksAreForwardedOrPacked) {
  const auto traits = [](std::string_view name) {
    const Contents contents = contents_of(name, 8);
    return fmt::format("{}{}{}", contents.forwards_blocks ? "forwards " : "",
                       contents.packs_blocks ? "packs " : "",
                       contents.needs_count_exchange(built_in_algorithm(name).kind()) ? "exchanges" : "");
  };
  EXPECT_EQ(traits("alltoall/direct"), "");
  EXPECT_EQ(traits("gather/linear"), "");
  EXPECT_EQ(traits("allgather/ring"), "forwards ");
  EXPECT_EQ(traits("allgather/bruck"), "forwards packs ");
  EXPECT_EQ(traits("alltoall/bruck"), "forwards packs exchanges");
  EXPECT_EQ(traits("scatter/binomial"), "forwards packs exchanges");
}

TEST(Contents, AScheduleThatMovesGarbageServesOnlyEvenCalls) {
  const std::string ranks =
      "\n gpu s=2\n tb 1 1\n cpy s0 s1\n s i0\n r o1\n cpy i0 o0\n gpu\n tb 0 0\n s i0\n r o0\n cpy i0 o1";
  const Report even = verify(sketch("allgather 2" + ranks));
  ASSERT_EQ(even.verdict, Verdict::ok);
  EXPECT_FALSE(even.contents->names_every_chunk);
  EXPECT_THAT(text_of(verify(sketch("allgatherv 2" + ranks))),
              HasSubstr("allgatherv needs the size of all that a step moves"));
}

TEST(Barrier, MustHearOfEveryRank) {
  Schedule schedule = built_in("barrier/dissemination", 5).schedule;
  ASSERT_EQ(verify(schedule).verdict, Verdict::ok) << "hearing of a rank twice is no fault";
  const Report early = verify(sketch("barrier 1 inplace=1\n gpu\n tb 1 -1\n s i0\n gpu\n tb -1 0\n rrc i0"));
  EXPECT_EQ(early.verdict, Verdict::wrong_result);
  EXPECT_THAT(text_of(early), HasSubstr("rank 0 may leave the barrier before rank 1 has entered it"));
  EXPECT_THAT(error_of([] { from_source("algorithm barrier { reduce 0 along world }", {.ranks = 3}); }),
              HasSubstr("missing the contributions of ranks 1 and 2"));
}

TEST(Scan, TheReleasedProgramKeepsItsOwnDeclaration) {
  const VerifiedSchedule declared = from_source(
      "collective scan(rank) {\n input 0..chunks\n output 0..chunks from 0..rank + 1\n}\n"
      "algorithm scan(chunks = 1) { reduce 0 along world }",
      {.ranks = 4});
  EXPECT_EQ(declared.schedule.kind, CollectiveKind::declared);
  EXPECT_TRUE(replays_right(declared, {.count = 5}));
  EXPECT_THAT(error_of([] { from_source("algorithm exscan { reduce 0 along world }", {.ranks = 3}); }),
              HasSubstr("wrongly holding the contribution of rank 1"));
}

}  // namespace
}  // namespace collc::test
