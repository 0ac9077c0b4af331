#include "tests/support/process.h"

namespace collc::test {
namespace {

using Harness = InDirectory;

TEST_F(Harness, CatchesACorruptedElement) {
  EXPECT_THAT(run("mpirun -n 2 rank_tests --gtest_filter='Harness.Catches*'"),
              ExitsSaying(0, "error: 1 wrong element; the first: element 77 of rank 1's output is"));
}

TEST_F(Harness, KeepsMpiMoving) {
  EXPECT_THAT(run("mpirun -n 2 rank_tests --gtest_filter='Harness.KeepsMpiMoving*'"),
              ExitsSaying(0, "PASSED"));
}

}  // namespace
}  // namespace collc::test
