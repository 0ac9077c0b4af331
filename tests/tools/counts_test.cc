// `--counts`, and the files that it takes.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/process.h"

namespace collc::test {
namespace {

class Counts : public InDirectory {
 protected:
  Outcome simulate(std::string_view algorithm, std::string_view text, std::string_view more = "") {
    write("c.csv", text);
    return run(
        fmt::format("collsim {} --ranks 3 -d int8 --counts c.csv --latency 0us --bandwidth 1MB/s --json {}",
                    algorithm, more));
  }
};

TEST_F(Counts, AListIsReadAsSpreadsheetsSaveIt) {
  for (const char* text :
       {"1500,0,20", "1500\n0\n20\n", "\ufeff1500;0;20;\r\n;;;\r\n", "count\r1500\r0\r20\r", "1500\t0\t20",
        "sep=;\n1.500;0;20,00", "\"1,500\",\"0\",\"20\"", "1.5E+03, 0.0, 20", "1500 0  20",
        "rank,count\n0,1500\n1,0\n2,20", "# from a run\na,b,c\n1500,,20\n\n",
        "rank 0;1 500\nrank 1;0\nrank 2;20", ",0\n0,1500\n1,0\n2,20"}) {
    const Outcome outcome = simulate("gather/linear", text, "--root 1");
    ASSERT_THAT(outcome, Exits(0)) << text;
    EXPECT_EQ(outcome.json()["bytes"], 1520) << text;
    EXPECT_NEAR(outcome.json()["lower_bound_us"], 1520, 1e-6) << text;
    EXPECT_EQ(outcome.json()["collective"], "gatherv");
  }
}

TEST_F(Counts, AMatrixHasARowForEachSender) {
  for (const char* text : {"0,100,200\n1,0,0\n3,0,0", ",0,1,2\n0,0,100,200\n1,1,0,0\n2,3,0,0",
                           "from \\ to;A;B;C\nA;;100;200\nB;1;;\nC;3;;"}) {
    const Outcome outcome = simulate("alltoall/bruck", text);
    ASSERT_THAT(outcome, Exits(0)) << text;
    EXPECT_EQ(outcome.json()["wrong"], 0);
    EXPECT_NEAR(outcome.json()["lower_bound_us"], 300, 1e-6) << text;
  }
  EXPECT_EQ(simulate("alltoall/direct", "0,100,200\n1,0,0\n3,0,0", "--size 3000").json()["bytes"], 3000);
}

TEST_F(Counts, AMistakeIsToldWithItsLine) {
  EXPECT_THAT(simulate("allgather/ring", "1\n2x\n3"),
              ExitsSaying(2, "c.csv:2: error: the count \"2x\" is not a whole number"));
  EXPECT_THAT(simulate("allgather/ring", "1\n2.5\n3"), ExitsSaying(2, "\"2.5\" is not a whole number"));
  EXPECT_THAT(simulate("allgather/ring", "1\n2\n-3"),
              ExitsSaying(2, "c.csv:3: error: the count \"-3\" is negative"));
  EXPECT_THAT(simulate("allgather/ring", "1,2"),
              ExitsSaying(2, "1 row of 2 counts, but 3 ranks need one row or one column of 3"));
  EXPECT_THAT(simulate("allgather/ring", "1;2.000;3"), ExitsSaying(2, "may be 2 or 2000"));
  EXPECT_THAT(simulate("allgather/ring", "rank,count\n0,\n1,\n2,"), ExitsSaying(2, "second column is empty"));
  EXPECT_THAT(simulate("allgather/ring", ""), ExitsSaying(2, "0 rows"));
  EXPECT_THAT(simulate("allgather/ring", "1,\"2,3"), ExitsSaying(2, "never closed"));
  EXPECT_THAT(simulate("alltoall/direct", "1,2,3\n4,5,6\n7,8"),
              ExitsSaying(2, "c.csv:3: error: this row has 2 counts"));
  EXPECT_THAT(simulate("alltoall/direct", "1,2,3\n4,5,6\n7,8,9", "--in-place"),
              ExitsSaying(2, "rank 1 sends rank 0 4 and gets 2"));
  EXPECT_THAT(simulate("allreduce/ring", "1,2,3"), ExitsSaying(2, "but this is allreduce"));
  EXPECT_THAT(run("collsim alltoall/direct --ranks 3 --counts skewd"),
              ExitsSaying(2, "did you mean \"skewed\""));
}

TEST_F(Counts, TheShapesWorkForEveryUnevenCollective) {
  for (const char* name :
       {"alltoallv/direct", "allgather/ring", "gather/binomial", "scatter/linear", "reduce_scatter/ring"}) {
    for (const char* shape : {"even", "random", "skewed"}) {
      const Outcome outcome =
          run(fmt::format("collsim {} --ranks 5 --counts {} --size 100K --json", name, shape));
      ASSERT_THAT(outcome, Exits(0));
      EXPECT_NEAR(outcome.json()["bytes"], 102'400, 20);
      EXPECT_GE(outcome.json()["time_us"], outcome.json()["lower_bound_us"]);
    }
  }
}

}  // namespace
}  // namespace collc::test
