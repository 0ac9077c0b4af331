#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/process.h"

namespace collc::test {
namespace {

using Collrun = InDirectory;
using CollrunOnHosts = OnCluster;

void expect_rows(const Outcome& outcome, std::size_t rows) {
  ASSERT_THAT(outcome, Exits(0));
  EXPECT_EQ(outcome.err, "");
  const nlohmann::json report = outcome.json();
  ASSERT_EQ(report["rows"].size(), rows);
  for (const nlohmann::json& row : report["rows"]) EXPECT_EQ(row["wrong"], 0);
}

TEST_F(Collrun, ForwardsSkewedBlocksOfManySlices) {
  ASSERT_THAT(run("collc compile alltoall/rails:nics=3 --ranks 6 --ranks-per-node 3 -o x.xml"), Exits(0));
  for (const char* counts : {"skewed", "random"})
    expect_rows(
        run(fmt::format("mpirun -n 6 collrun x.xml --counts {} -b 1K -e 16M -f 128 -n 2 --json", counts)), 3);
}

TEST_F(Collrun, WritesNoTraceOverWhatAnyRankReads) {
  ASSERT_THAT(run("mkdir mine; collc compile allreduce/ring --ranks 2 -o mine/s.xml; cp mine/s.xml copy.xml"),
              Exits(0));
  const std::string schedule = read("copy.xml");
  for (const char* job :
       {"-n 2 collrun mine/s.xml --size 8 --trace mine/s.xml",
        "-n 2 -x COLLC_SCHEDULES=mine collrun allreduce --size 8 --trace mine/s.xml",
        "-n 1 collrun copy.xml --size 8 --trace mine/s.xml : -n 1 collrun mine/s.xml --size 8 --trace t"}) {
    EXPECT_THAT(run(fmt::format("mpirun {}", job)), ExitsSaying(2, "would overwrite a source")) << job;
    EXPECT_EQ(read("mine/s.xml"), schedule) << job;
  }
}

TEST_F(Collrun, TuningKeepsTheRowsOfOtherCollectives) {
  ASSERT_THAT(run("mkdir tuned; for kind in gather scatter; do mpirun -n 2 -x COLLC_SCHEDULES=tuned collrun "
                  "tune --size 256 --collective $kind -o tuned/; done"),
              Exits(0));
  EXPECT_EQ(occurrences(read("tuned/table-2.toml"), "algorithm = \"gather/"), 1);
  EXPECT_EQ(occurrences(read("tuned/table-2.toml"), "algorithm = \"scatter/"), 1);
}

TEST_F(Collrun, RingAndTreeAreRightAtAnyCount) {
  for (const char* name : {"allreduce/ring", "allreduce/tree"}) {
    for (const int ranks : {1, 2, 3, 8}) {
      for (const int count : {0, 1, 7, 100'003}) {
        const Outcome outcome =
            run(fmt::format("mpirun -n {} collrun {} --count {} -n 1 -w 0 --json", ranks, name, count));
        expect_rows(outcome, 2);
        EXPECT_EQ(outcome.json()["rows"][1]["count"], count);
        EXPECT_EQ(outcome.json()["rows"][1]["in_place"], true);
      }
    }
  }
}

TEST_F(CollrunOnHosts, RunsFromRankFiles) {
  for (const char* name : {"allreduce/ring", "allreduce/tree"}) {
    for (const char* placement : {"--in-place", "--out-of-place"}) {
      ASSERT_THAT(run(fmt::format("collc compile {} --ranks 4 {} -o ranks/", name, placement)), Exits(0));
      for (const int count : {0, 1, 7, 100'003}) {
        const Outcome outcome =
            run(fmt::format("cluster 2 2 collrun ranks --count {} -n 1 -w 0 --json", count));
        expect_rows(outcome, 1);
        EXPECT_EQ(outcome.json()["hosts"], 2);
      }
    }
  }
}

TEST_F(Collrun, KeepsUcxWarningsOutOfItsJson) {
  const Outcome outcome =
      run("UCX_TLS=tcp UCX_NET_DEVICES=lo,none mpirun -n 2 --mca pml ob1 --mca osc ^ucx collrun allreduce "
          "--size 8 -n 1 --json");
  ASSERT_THAT(outcome, ExitsSaying(0, "collc: UCX warning: network device 'none'"));
  EXPECT_EQ(outcome.json()["rows"].size(), 2);
}

TEST_F(Collrun, PrintsATableBesideMpi) {
  const Outcome outcome =
      run("mpirun -n 2 collrun allreduce/ring -b 1K -e 16KiB -f 4 -n 2 -d double --vs-mpi");
  ASSERT_THAT(outcome, Exits(0));
  EXPECT_THAT(outcome.out,
              ::testing::ContainsRegex(
                  "size +count +type +redop +root +time +algbw +busbw +#wrong +MPI time +speedup"));
  EXPECT_THAT(outcome.out, ::testing::ContainsRegex("16384 +2048 +double +sum +-1 "));
  EXPECT_THAT(outcome.out, ::testing::HasSubstr("# Out of bounds values : 0 OK"));
}

TEST_F(Collrun, TimesMpiForEveryCollective) {
  for (const char* name : {"reduce/chain", "broadcast/chain", "gather/linear", "scatter/linear",
                           "allgather/ring", "reduce_scatter/ring", "alltoall/direct"}) {
    const Outcome outcome =
        run(fmt::format("mpirun -n 3 collrun {} --size 12K -n 1 -w 0 -r 1 --vs-mpi --json", name));
    expect_rows(outcome, 2);
    EXPECT_GT(outcome.json()["rows"][1]["mpi_time_us"], 0);
  }
}

TEST_F(CollrunOnHosts, RunsSynthesisedSchedules) {
  for (const char* collective : {"allgather", "allreduce", "reduce", "broadcast", "alltoall"}) {
    ASSERT_THAT(run(fmt::format("collc synth {} --network dgx1 --ranks 6 --size 16M -o x.xml", collective)),
                Exits(0));
    expect_rows(run("cluster 3 2 collrun x.xml -b 24 -e 6M -f 512 -n 1 -w 0 --json"), 3);
  }
}

TEST_F(Collrun, TunesEveryCollectiveForItsJob) {
  const Outcome tuned = run("mpirun -n 3 collrun tune -b 256 -e 4K -f 16 -o tuned/ --json");
  ASSERT_THAT(tuned, Exits(0));
  const nlohmann::json choices = tuned.json()["choices"];
  std::map<std::string, std::string> for_smallest;
  for (const nlohmann::json& choice : choices)
    for_smallest.emplace(choice["collective"], choice["algorithm"]);
  EXPECT_EQ(for_smallest.size(), 11);
  const Outcome used = run("mpirun -n 3 -x COLLC_SCHEDULES=tuned collrun allgather --size 12 --json");
  EXPECT_EQ(used.json()["rows"][0]["algorithm"], for_smallest["allgather"]);
  write("wrong.coll", "algorithm allreduce { }");
  EXPECT_THAT(run("mpirun -n 3 collrun tune wrong.coll --collective allreduce -o other/"),
              ExitsSaying(1, "wrong.coll"));
}

TEST_F(Collrun, CalibratesAndTriesTheModel) {
  const Outcome outcome = run("mpirun -n 2 collrun calibrate --output x.toml --json");
  ASSERT_THAT(outcome, Exits(0));
  EXPECT_GE(outcome.json()["trials"].size(), 4);
  EXPECT_GT(outcome.json()["mean_error"], 0);
  EXPECT_GE(occurrences(read("x.toml"), "[[working_set]]"), 3);
  EXPECT_THAT(run("collsim allreduce/ring --ranks 2 --network x.toml"), Exits(0));
}

TEST_F(CollrunOnHosts, SizesItsQueuesByTheNetworkFile) {
  write("far.toml", "format = 1\ntopology = 'flat'\nnetwork = {latency = '2ms', bandwidth = '10Gbit'}");
  const auto messages = [&](const std::string& variable) {
    EXPECT_THAT(
        run(variable + " cluster 2 1 collrun allreduce/ring --size 16M --in-place -n 1 --trace t.json"),
        Exits(0));
    return occurrences(read("t.json"), R"("slice":1,)");
  };
  EXPECT_GT(messages(""), 0);
  EXPECT_EQ(messages("COLLC_NETWORK=far.toml"), 0) << "one slice holds all of it";
  EXPECT_THAT(run("COLLC_NETWORK=none.toml cluster 2 1 collrun allreduce --size 8"),
              ExitsSaying(2, "COLLC_NETWORK: "));
}

TEST_F(Collrun, SaysThatMinusNIsNotRanks) {
  EXPECT_THAT(run("collrun allreduce/ring -n 8 --size 8"), ExitsSaying(0, "this runs on 1 rank"));
  EXPECT_THAT(run("collrun allreduce/ring --size 8"), ExitsSaying(0, "this runs on 1 rank"));
  EXPECT_THAT(run("collrun -np 8 allreduce/ring"), ExitsSaying(2, "the ranks come from mpirun"));
  EXPECT_THAT(run("collrun allreduce/ring --ranks=8"), ExitsSaying(2, "the ranks come from mpirun"));
}

TEST_F(Collrun, TellsOfAMistakeOnce) {
  ASSERT_THAT(run("collc compile allreduce/ring --ranks 4 -o ring4.xml; sed 's/\"rrcs\"/\"rcs\"/' ring4.xml "
                  "> wrong.xml"),
              Exits(0));
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {"-n 3 collrun ring4.xml", 2,
       "ring4.xml is a schedule for 4 ranks, but this job has 3; start it with `mpirun -n 4`"},
      {"-n 3 collrun absent.xml", 2, "cannot read absent.xml: No such file or directory"},
      {"-n 4 collrun wrong.xml", 1, "wrong.xml: refused: wrong-result"},
      {"-n 3 collrun allreduce/ring --tpye float", 2, "there is no option --tpye; did you mean \"--type\"?"},
      {"-n 3 collrun allreduce/ring -b 1M -e 1K", 2, "is above the last"},
      {"-n 3 collrun allreduce/ring --trace no/such.json", 2, "cannot write no/such.json"},
  };
  for (const auto& [arguments, code, message] : cases) {
    const Outcome outcome = run("mpirun " + arguments);
    EXPECT_THAT(outcome, Exits(code));
    EXPECT_EQ(occurrences(outcome.err, message), 1) << outcome;
  }
}

}  // namespace
}  // namespace collc::test
