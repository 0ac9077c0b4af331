// Starts the comparison with MPI, and the other tests of uneven calls and operators.
#include <fmt/core.h>

#include "tests/support/process.h"

namespace collc::test {
namespace {

/// Open MPI's vector operators saturate short integers, and `han` reorders ranks, so neither is a reference.
constexpr std::string_view kCompare =
    "--mca op ^avx --mca coll ^han -x SEED -x COLLC_SCHEDULES rank_tests --gtest_filter='Differential.*'";

/// Algorithms that forward and pack blocks, in place of the direct ones.
constexpr std::string_view kRoundabout =
    "mkdir d; for name in alltoall/bruck allgather/bruck gather/binomial scatter/binomial "
    "reduce_scatter/hierarchical; do\n"
    "  collc list --source $name > d/${name%/*}.coll\n"
    "done\n";

class AgainstMpi : public InDirectory, public ::testing::WithParamInterface<int> {};

TEST_P(AgainstMpi, EveryCollectiveAgrees) {
  EXPECT_THAT(run(fmt::format("SEED={0} COLLC_SCHEDULES= mpirun -n {0} {1}", GetParam(), kCompare)),
              Exits(0));
}

INSTANTIATE_TEST_SUITE_P(Ranks, AgainstMpi, ::testing::Range(1, 10));

using UnevenCalls = InDirectory;
using UnevenCallsOnHosts = OnCluster;

TEST_F(UnevenCalls, AgreeWithMpiWhereBlocksAreForwarded) {
  EXPECT_THAT(run(fmt::format("{}SEED=10 COLLC_SCHEDULES=d mpirun -n 7 {}", kRoundabout, kCompare)),
              Exits(0));
}

TEST_F(UnevenCallsOnHosts, AgreeWithMpi) {
  EXPECT_THAT(run(fmt::format(
                  "{0}SEED=11 COLLC_SCHEDULES= cluster 2 2 {1}\nSEED=12 COLLC_SCHEDULES=d cluster 2 2 {1}",
                  kRoundabout, kCompare)),
              Exits(0));
}

TEST_F(UnevenCalls, PassTheirTests) {
  EXPECT_THAT(run("mpirun -n 3 rank_tests --gtest_filter='Uneven.*:Operators.*'"), Exits(0));
}

TEST_F(UnevenCallsOnHosts, PassTheirTests) {
  EXPECT_THAT(run("cluster 2 2 rank_tests --gtest_filter='Uneven.*:Operators.*'"), Exits(0));
}

TEST_F(UnevenCalls, NameBothEndsOfAForwardedBlockWithAWrongCount) {
  EXPECT_THAT(
      run(fmt::format("{}COLLC_SCHEDULES=d mpirun -n 6 rank_tests --gtest_filter='Uneven.AWrongCount*'",
                      kRoundabout)),
      Exits(0));
}

}  // namespace
}  // namespace collc::test
