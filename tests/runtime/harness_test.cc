#include "tests/support/process.h"

namespace collc::test {
namespace {

using Harness = InDirectory;

TEST_F(Harness, CatchesACorruptedElement) {
  EXPECT_THAT(run("mpirun -n 2 rank_tests --gtest_filter='Harness.*'"),
              ExitsSaying(0, "error: 1 wrong element; the first: element 77 of rank 1's output is"));
}

}  // namespace
}  // namespace collc::test
