#include "runtime/engine/aliasing.h"

#include "tests/support/schedules.h"

namespace collc::test {
namespace {

bool first_rank_may_alias(std::string_view steps, CollectiveKind kind = CollectiveKind::alltoall) {
  return may_alias(sketch(fmt::format("alltoall 2\n gpu\n{}\n gpu", steps)).ranks[0], kind, 2);
}

TEST(Aliasing, NeedsEveryReadOfAChunkBeforeItsFirstWrite) {
  EXPECT_TRUE(first_rank_may_alias("tb 1 1\n s i1\n r o1\n cpy i0 o0"));
  EXPECT_FALSE(first_rank_may_alias("tb 1 1\n r o1\n s i1"));
  EXPECT_FALSE(first_rank_may_alias("tb 1 -1\n s i1\n tb -1 1\n r o1"));
  EXPECT_TRUE(first_rank_may_alias("tb 1 -1\n s i1 !\n tb -1 1\n r o1 @0.0"));
  EXPECT_FALSE(first_rank_may_alias("tb -1 -1\n cpy i0 o1\n cpy i1 o0"));
}

TEST(Aliasing, KnowsThatASumFollowsItsTerms) {
  EXPECT_TRUE(first_rank_may_alias("tb 1 -1\n s i1\n tb -1 1\n r o1", CollectiveKind::allreduce));
  EXPECT_FALSE(first_rank_may_alias("tb 1 -1\n s i1\n s i1\n tb -1 1\n r o1", CollectiveKind::allreduce));
  EXPECT_FALSE(first_rank_may_alias("tb 1 -1\n s i1\n tb -1 1\n r o1", CollectiveKind::exscan));
}

TEST(Aliasing, LeavesEveryAlgorithmRightInPlace) {
  for (const CollectiveKind kind : {CollectiveKind::allreduce, CollectiveKind::alltoall,
                                    CollectiveKind::reduce, CollectiveKind::scan, CollectiveKind::exscan}) {
    for (const std::string& name : built_in_names(kind)) {
      for (const int ranks : {4, 6}) {
        VerifiedSchedule apart = built_in(name, ranks);
        apart.schedule.in_place = false;
        for (std::uint64_t seed = 1; seed <= 4; ++seed)
          EXPECT_TRUE(replays_right(apart, {.count = 101, .placement = Placement::in_place, .seed = seed}))
              << name;
      }
    }
  }
}

TEST(Aliasing, SparesTheUsualAllreducesACopyOfTheirInput) {
  for (const char* name : {"allreduce/ring", "allreduce/recursive_doubling", "allreduce/all_pairs",
                           "allreduce/rabenseifner", "allreduce/circulant", "allreduce/hierarchical"}) {
    for (const int ranks : {2, 4, 8}) {
      const Schedule schedule = built_in(name, ranks).schedule;
      for (const Rank& part : schedule.ranks)
        EXPECT_TRUE(may_alias(part, schedule.kind, schedule.collective().loop_chunks()))
            << name << " on " << ranks;
    }
  }
}

}  // namespace
}  // namespace collc::test
