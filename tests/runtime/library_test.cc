// The C++ library and the preload layer, under mpirun.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/process.h"

namespace collc::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

using Libraries = InDirectory;
using LibrariesOnHosts = OnCluster;

void expect_differential_report(const Outcome& outcome) {
  ASSERT_THAT(outcome, Exits(0));
  for (const char* name : {"Allreduce", "Reduce", "Bcast", "Allgather", "Reduce_scatter_block", "Alltoall",
                           "Gather", "Scatter", "Barrier"}) {
    EXPECT_THAT(outcome.err,
                ContainsRegex(fmt::format("collc: rank 0: MPI_{}: [0-9]+ calls? handled by [a-z_]+/", name)));
  }
  for (const char* reason :
       {"the operator is not", "the datatype is not", "an intercommunicator", "a communicator of one rank"}) {
    EXPECT_THAT(outcome.err, HasSubstr(fmt::format("went to MPI: {}", reason)));
  }
}

TEST_F(Libraries, PassesItsTests) {
  EXPECT_THAT(run("mpirun -n 4 rank_tests --gtest_filter='Api.*:Teams.*'"), Exits(0));
}
TEST_F(LibrariesOnHosts, PassesItsTests) {
  EXPECT_THAT(run("cluster 3 1 rank_tests --gtest_filter='Api.*:Teams.*'"), Exits(0));
}

TEST_F(LibrariesOnHosts, ACallEndsOnlyOnceItsBytesHaveLeft) {
  EXPECT_THAT(run("RATE=20mbit cluster 2 1 rank_tests --gtest_filter='SlowLink.*'", 60), Exits(0));
}

TEST_F(Libraries, ThePreloadTakesAnyNumberOfCommunicators) {
  EXPECT_THAT(run(fmt::format("mpirun -n 2 {} rank_tests --gtest_filter='PreloadLimits.*'", kPreload)),
              ExitsSaying(0, "MPI_Allreduce: 200 calls handled"));
}

TEST_F(Libraries, ThePreloadAgreesWithMpi) {
  expect_differential_report(
      run(fmt::format("mpirun -n 4 {} rank_tests --gtest_filter='Preload.*'", kPreload)));
}

TEST_F(LibrariesOnHosts, ThePreloadAgreesWithMpi) {
  // In Open MPI 5.0, the component han is no reference: its allgather misreads derived send types.
  expect_differential_report(
      run(fmt::format("cluster 2 2 --mca coll ^han {} rank_tests --gtest_filter='Preload.*'", kPreload)));
}

TEST_F(Libraries, ThePreloadLeaksNothing) {
  EXPECT_THAT(run(fmt::format("mpirun -n 2 {} rank_tests --gtest_filter='PreloadLeaks.*'", kPreload)),
              ExitsSaying(0, "1,050 calls handled"));
}

TEST_F(Libraries, ThePreloadExportsOnlyMpiFunctions) {
  EXPECT_EQ(run("nm -D --defined-only $BUILD/lib/libcollc_mpi.so | awk '{print $3}' | xargs").out,
            "MPI_Allgather MPI_Allreduce MPI_Alltoall MPI_Barrier MPI_Bcast MPI_Gather MPI_Reduce "
            "MPI_Reduce_scatter_block MPI_Scatter\n");
}

TEST_F(Libraries, RunsHpcc) {
  // Its input has one setting a line. This asks for a matrix of 256 in blocks of 32, on a grid of 1 by 2.
  std::string input = "title\ntitle\nHPL.out\n";
  for (const int value : {8, 1, 256, 1, 32, 0, 1,  1, 2, 16, 1, 2, 1, 4,   1, 2, 1,
                          1, 1, 1,   1, 1,  2, 64, 0, 0, 1,  8, 0, 0, 256, 0, 32}) {
    input += fmt::format("{}\n", value);
  }
  write("hpccinf.txt", input);
  const Outcome outcome = run(fmt::format("ASAN_OPTIONS=detect_leaks=0 mpirun -n 2 {} hpcc", kPreload), 800);
  ASSERT_THAT(outcome, Exits(0));
  EXPECT_THAT(read("hpccoutf.txt"), HasSubstr("Success=1"));
  EXPECT_THAT(read("hpccoutf.txt"), Not(HasSubstr("FAILED")));
  EXPECT_THAT(outcome.err, ContainsRegex("MPI_Alltoall: [0-9,]+ calls handled"));
}

TEST_F(Libraries, RunsMpi4py) {
  EXPECT_THAT(run(fmt::format("ASAN_OPTIONS=detect_leaks=0 mpirun -n 3 {} /usr/bin/python3 "
                              "$SOURCE/tests/runtime/mpi4py_program.py",
                              kPreload)),
              ExitsSaying(0, "MPI_Allreduce: 1 call handled by allreduce/"));
}

TEST_F(Libraries, ThePreloadStepsAsideIfRanksSeeDifferentSchedules) {
  const Outcome outcome =
      run(fmt::format("mkdir d; collc list --source allreduce/tree > d/x.coll\n"
                      "mpirun -n 1 {0} env COLLC_SCHEDULES=d {1} : -n 1 {0} {1}",
                      kPreload, "rank_tests --gtest_filter='Preload.ReducesTwo*'"));
  EXPECT_THAT(outcome, ExitsSaying(0, "ranks disagree on the schedules in COLLC_SCHEDULES"));
  EXPECT_THAT(outcome, ExitsSaying(0, "1 call went to MPI: set-up failed"));
}

TEST_F(Libraries, TheReportSaysWhyAFileWasPassedOver) {
  write("d/a.coll", "algorithm allreduce { require ranks > 5, \"it needs six ranks\" }");
  const Outcome outcome =
      run(fmt::format("collc compile allreduce/ring --ranks 8 -o d/eight.xml\n"
                      "collc compile allreduce/ring --ranks 2 -o d/apart.xml\n"
                      "collc list --source allreduce/tree | tee d/b.coll > d/c.coll\n"
                      "mpirun -n 2 -x COLLC_SCHEDULES=d {} rank_tests --gtest_filter='Preload.ReducesTwo*'",
                      kPreload));
  for (const char* line : {"1 call handled by b.coll", "eight.xml was passed over on 2 ranks: it is for 8",
                           "apart.xml was passed over on 2 ranks: a call was in place",
                           "a.coll was passed over on 2 ranks: it needs six ranks",
                           "c.coll was passed over on 2 ranks: b.coll comes first"}) {
    EXPECT_THAT(outcome, ExitsSaying(0, line));
  }
}

TEST_F(Libraries, UsersSchedulesOverrideTheAutomaticChoice) {
  const auto chosen = [&](const std::string& arguments) {
    const Outcome outcome = run("COLLC_SCHEDULES=d mpirun -n 3 collrun -n 1 --json " + arguments);
    EXPECT_THAT(outcome, Exits(0));
    const nlohmann::json report = outcome.json();
    std::string names;
    for (const nlohmann::json& row : report["rows"]) names += row["algorithm"].get<std::string>() + " ";
    return names;
  };
  write("d/a_even.coll", "algorithm allreduce { require ranks % 2 == 0 }");
  write("d/helpers.coll", "def unused() { }");
  ASSERT_THAT(run("collc list --source allreduce/tree > d/mine.coll\n"
                  "collc compile allreduce/ring --ranks 3 --in-place --min-bytes 1K -o d/ring.xml\n"
                  "collc compile allreduce/ring --ranks 4 -o d/other.xml\n"
                  "collc compile reduce/chain --ranks 3 --root 1 -o d/root1/"),
              Exits(0));
  EXPECT_EQ(chosen("allreduce -b 64 -e 1K -f 16"), "mine.coll mine.coll mine.coll ring.xml ");
  EXPECT_EQ(chosen("reduce --size 8 -r 1"), "root1 root1 ");
  EXPECT_EQ(chosen("reduce --size 8 -r 2"), "reduce/binomial reduce/binomial ");

  write("star.coll", "algorithm broadcast { send 0 from root to world }");
  ASSERT_THAT(run("rm -r d; collsim tune star.coll --ranks 3 --latency 1ms --collective broadcast -o d/; rm "
                  "star.coll"),
              Exits(0));
  const std::string winner = chosen("broadcast --size 8 --in-place");
  EXPECT_THAT(read("d/table-3.toml"), HasSubstr("min_bytes = 0\n"));
  EXPECT_THAT(read("d/table-3.toml"), HasSubstr('"' + winner.substr(0, winner.size() - 1) + '"'));

  write("d/wrong.coll", "algorithm allreduce { }");
  EXPECT_THAT(run("COLLC_SCHEDULES=d mpirun -n 3 collrun allreduce"),
              ExitsSaying(1, "wrong.coll:1:1: error"));
}

TEST_F(LibrariesOnHosts, CalibrationFeedsTheSimulator) {
  ASSERT_THAT(run("cluster 2 2 collrun calibrate --output net.toml"), Exits(0));
  EXPECT_THAT(read("net.toml"), HasSubstr("ranks_per_node = 2"));
  EXPECT_GT(run("collsim allreduce/hierarchical --ranks 8 --network net.toml --json").json()["time_us"], 0);
}

}  // namespace
}  // namespace collc::test
