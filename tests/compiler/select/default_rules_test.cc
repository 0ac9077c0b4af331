#include <numeric>
#include <set>

#include "compiler/language/evaluate.h"
#include "compiler/select/rules.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

using Nodes = std::vector<std::vector<int>>;
using enum CollectiveKind;

std::string choice(const Nodes& nodes, CollectiveKind kind, std::int64_t bytes) {
  for (const Rule& rule : default_rules(nodes, false)) {
    if (rule.fits({kind}, bytes)) return rule.name;
  }
  return "none";
}

TEST(DefaultRules, CoverEverythingAndRoundAlike) {
  for (const Nodes& nodes :
       {Nodes{{0, 1}}, Nodes{{0, 1, 2, 3, 4}}, Nodes{{0}, {1}, {2}}, Nodes{{0, 2, 4}, {1, 3}},
        consecutive_nodes(24, 24), consecutive_nodes(33, 1), consecutive_nodes(70, 4)}) {
    const int ranks = std::transform_reduce(nodes.begin(), nodes.end(), 0, std::plus(),
                                            [](const auto& node) { return static_cast<int>(node.size()); });
    std::set<CollectiveKind> covered;
    std::set<CollectiveKind> in_order;
    for (const Rule& rule : default_rules(nodes, true)) {
      const VerifiedSchedule verified =
          compile(built_in_algorithm(rule.name), {.ranks = ranks, .root = ranks / 2, .nodes = nodes});
      EXPECT_EQ(verified.schedule.kind, rule.collective) << rule.name;
      EXPECT_TRUE(verified.report.summary.same_bits) << rule.name;
      if (rule.max_bytes == kAnySize) covered.insert(rule.collective);
      if (rule.max_bytes == kAnySize && verified.report.contents->in_rank_order)
        in_order.insert(rule.collective);
    }
    EXPECT_EQ(covered.size(), kCollectiveNames.size());
    in_order.insert(barrier);
    EXPECT_EQ(in_order, covered);
  }
}

TEST(DefaultRules, TakeFewRoundsForSmallCallsOnManyRanks) {
  for (const Nodes& nodes :
       {consecutive_nodes(64, 64), consecutive_nodes(1000, 1), consecutive_nodes(4096, 32)}) {
    EXPECT_EQ(choice(nodes, allreduce, 8), "allreduce/recursive_doubling");
    EXPECT_EQ(choice(nodes, reduce_scatter, 16'384), "reduce_scatter/recursive_halving");
    EXPECT_EQ(choice(nodes, alltoall, 16'384), "alltoall/bruck");
    for (const CollectiveKind rooted : {broadcast, reduce, gather, scatter})
      EXPECT_EQ(choice(nodes, rooted, 16'384), std::string(name_of(rooted)) + "/binomial");
  }
  EXPECT_EQ(choice(consecutive_nodes(1024, 1), allgather, 16'384), "allgather/recursive_doubling");
  EXPECT_EQ(choice(consecutive_nodes(1000, 1), allgather, 16'384), "allgather/bruck");
}

TEST(DefaultRules, TakeRingsForLargeCallsUnlessTheyAreTooLong) {
  constexpr std::int64_t kLarge = 1 << 30;
  EXPECT_EQ(choice(consecutive_nodes(128, 1), allreduce, kLarge), "allreduce/ring");
  EXPECT_EQ(choice(consecutive_nodes(129, 1), allreduce, kLarge), "allreduce/rabenseifner");
  EXPECT_EQ(choice(consecutive_nodes(4096, 32), allreduce, kLarge), "allreduce/hierarchical");
  EXPECT_EQ(choice(consecutive_nodes(4096, 16), allreduce, kLarge), "allreduce/rabenseifner");
  EXPECT_EQ(choice({{0, 2}, {1, 3}}, broadcast, kLarge), "broadcast/chain:pieces=1,order=flatten(nodes)");
}

}  // namespace
}  // namespace collc::test
