#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/process.h"

namespace collc::test {
namespace {

using ::testing::HasSubstr;
using Synth = InDirectory;

TEST_F(Synth, ReportsWhatCollsimFinds) {
  const nlohmann::json found =
      run("collc synth allgather --network dgx1 -o x.xml --plot x.svg --json").json();
  const nlohmann::json timed = run("collsim x.xml --network dgx1 --size 256M --no-data --json").json();
  EXPECT_EQ(found["verdict"], "ok");
  EXPECT_EQ(found["ranks"], 8);
  EXPECT_EQ(found["chunks"], 6);
  EXPECT_EQ(found["time_us"], timed["time_us"]);
  EXPECT_EQ(found["lower_bound_us"], timed["lower_bound_us"]);
  EXPECT_GT(found["built_in_time_us"], 2 * found["time_us"].get<double>());
  EXPECT_THAT(read("x.svg"), HasSubstr("48 trees"));
}

TEST_F(Synth, WritesRankFilesAndPrograms) {
  EXPECT_THAT(run("collc synth reduce --network dgx1 --ranks 6 --root 4 --in-place -o x/ && collc check x/"),
              ExitsSaying(0, "reduce on 6 ranks, root 4, in place"));
  EXPECT_THAT(run("collc synth broadcast --network dgx1 --root 3 -o x.coll"),
              ExitsSaying(0, "limited by     the cut"));
  EXPECT_THAT(run("collc check x.coll --ranks 8 --root 3"), Exits(0));
  EXPECT_THAT(run("collc check x.coll --ranks 8"), ExitsSaying(1, "it is made for root 3"));
  EXPECT_THAT(run("collc synth allreduce --ranks 1 -o one.xml"), Exits(0));
}

constexpr std::string_view kRailOptimised = R"(format = 1
runtime = "none"
topology = "rails"
network = { latency = "2us", bandwidth = "200Gbit" }
rails = { nodes_per_host = 4, inside_bandwidth = "300GB/s", inside_latency = "1us", hosts_per_leaf = 2, spines = 1 }
)";

TEST_F(Synth, NeverLosesToARingForEachNic) {
  write("n.toml", kRailOptimised);
  for (const char* collective : {"allreduce", "allgather", "broadcast"}) {
    const nlohmann::json found =
        run(fmt::format("collc synth {} --network n.toml --ranks 40 --size 1G -o x.xml --json", collective))
            .json();
    const nlohmann::json ring =
        run(fmt::format(
                "collsim {}/ring_per_nic:nics=4 --network n.toml --ranks 40 --size 1G --no-data --json",
                collective))
            .json();
    EXPECT_LE(found["time_us"], 1.001 * ring["time_us"].get<double>()) << collective;
    EXPECT_GT(found["lower_bound_us"], 0.9 * found["time_us"].get<double>()) << collective;
  }
}

TEST_F(Synth, SpreadsSkewedCountsOverTheNicsOfAHost) {
  write("n.toml", kRailOptimised);
  const std::string job = "--counts skewed --network n.toml --json";
  const nlohmann::json found = run("collc synth alltoallv --ranks 12 --size 256M -o x.xml " + job).json();
  EXPECT_LT(found["time_us"], 1.15 * found["lower_bound_us"].get<double>());
  EXPECT_GT(run("collsim alltoall/direct --ranks 12 --size 256M --no-data " + job).json()["time_us"],
            1.5 * found["time_us"].get<double>());
  EXPECT_EQ(run("collsim x.xml --size 1M " + job).json()["wrong"], 0);
}

TEST_F(Synth, LeavesNoCopyToOneThreadBlock) {
  const nlohmann::json found =
      run("collc synth broadcast --network dgx1 --library nccl -o x.xml --json").json();
  EXPECT_LE(found["time_us"], found["built_in_time_us"]);
  EXPECT_LT(found["time_us"], 1.1 * found["library_time_us"].get<double>());
}

TEST_F(Synth, OnGpusLosesToNoBuiltInAlgorithm) {
  for (const auto& [collective, rival, job] : std::vector<std::array<std::string, 3>>{
           {"allgather", "allgather/all_pairs", "--network mi300x --ranks 9 --size 4K"},
           {"broadcast", "broadcast/chain:pieces=256", "--network gb200-nvl72 --ranks 17 --size 8M"},
           {"alltoallv", "alltoall/rails", "--network dgx-h100 --ranks 2 --size 1G --counts skewed"}}) {
    const double theirs = run(fmt::format("collsim {} {} --no-data --json", rival, job)).json()["time_us"];
    EXPECT_LE(run(fmt::format("collc synth {} {} -o x.xml --json", collective, job)).json()["time_us"],
              1.02 * theirs)
        << rival;
  }
}

TEST_F(Synth, ShowsTheGainOverNccl) {
  const std::string job = "--library nccl --network dgx-a100 --ranks 16 --size 256M --json";
  const nlohmann::json found = run("collc synth allreduce -o x.xml " + job).json();
  const double theirs = run("collsim allreduce --no-data " + job).json()["time_us"];
  EXPECT_NEAR(found["library_time_us"], theirs, 1e-3 * theirs);
  EXPECT_LT(found["time_us"], theirs);
  const nlohmann::json compared = run("collsim compare x.xml " + job).json();
  EXPECT_EQ(compared["schedules"][0]["name"], "NCCL");
  EXPECT_NEAR(compared["schedules"][0]["time_us"][0], theirs, 1e-3 * theirs);
  EXPECT_THAT(
      run("collsim tune --collective allreduce --library nccl --network dgx-a100 --ranks 8 --size 1K -o t"),
      ExitsSaying(0, "NCCL    gain"));
  EXPECT_THAT(run("collsim allreduce --library nccl --network fat-tree --ranks 4"),
              ExitsSaying(0, "has no [gpu], so its ranks are taken for A100s"));
}

TEST_F(Synth, StaysWithinALoadersLimits) {
  for (const char* target : {"msccl", "rccl"}) {
    for (const char* collective :
         {"allgather", "allreduce", "reduce_scatter", "alltoall", "broadcast --proto LL"}) {
      const Outcome outcome =
          run(fmt::format("collc synth {} --network dgx1 --target {} -o x.xml --json", collective, target));
      ASSERT_THAT(outcome, Exits(0)) << collective;
      EXPECT_LT(outcome.json()["time_us"], 1.2 * outcome.json()["time_without_limits_us"].get<double>());
      const Outcome checked = run(fmt::format("collc check x.xml --json --target {}", target));
      EXPECT_THAT(checked, Exits(0));
      EXPECT_EQ(occurrences(checked.out, "target-may-hang"), 0);
    }
  }
  EXPECT_THAT(run("collc synth allgather --network dgx1 --target rccl -o x.xml"),
              ExitsSaying(0, "rccl's limits  64 lanes"));
}

std::int64_t attribute_of(const std::string& xml, const std::string& name) {
  return std::stoll(xml.substr(xml.find(name + "=\"") + name.size() + 2));
}

TEST_F(Synth, WritesAFileThatTheLoaderChoosesAtItsSize) {
  for (const std::string target : {"msccl", "rccl"}) {
    for (const char* collective :
         {"allgather", "allreduce", "alltoall", "broadcast", "allreduce --proto LL"}) {
      for (const std::int64_t size : {256 << 20, 9'000'000, 448}) {
        SCOPED_TRACE(fmt::format("{} {} {}", target, collective, size));
        ASSERT_THAT(run(fmt::format("collc synth {} --network dgx1 --size {} --target {} -o x.xml",
                                    collective, size, target)),
                    Exits(0));
        const std::string xml = read("x.xml");
        EXPECT_EQ(size / 8 % attribute_of(xml, "nchunksperloop"), 0);
        const std::int64_t limit = attribute_of(xml, "maxBytes");
        EXPECT_TRUE(target == "msccl" ? size < limit : limit == 0 || size <= limit) << limit;
      }
    }
  }
}

TEST_F(Synth, ASizeThatNoCallHasGetsAPowerOfTwoOfChunks) {
  const Outcome outcome =
      run("collc synth allgather --network dgx1 --ranks 6 --target msccl -o x.xml --json");
  ASSERT_THAT(outcome, Exits(0));
  EXPECT_EQ(1024 % outcome.json()["chunks"].get<int>(), 0);
}

TEST_F(Synth, AvoidsTheProtocolThatHangsBetweenHosts) {
  for (const auto& [command, protocol] :
       {std::pair{"synth broadcast --network dgx1 --size 1M", "Simple"},
        {"synth broadcast --network infiniband --ranks 4 --ranks-per-node 1 --size 1M", "LL"},
        {"compile reduce/chain --ranks 4", "LL"},
        {"compile reduce/chain --ranks 4 --proto Simple", "Simple"},
        {"compile reduce/chain --ranks 4 --ranks-per-node 4", "Simple"},
        {"compile allreduce/ring --ranks 4", "Simple"}}) {
    ASSERT_THAT(run(fmt::format("collc {} --target msccl -o x.xml", command)), Exits(0));
    EXPECT_THAT(read("x.xml"), HasSubstr(fmt::format("proto=\"{}\"", protocol))) << command;
  }
  EXPECT_THAT(run("collc compile reduce/chain --ranks 4 --target rccl -o x.xml"),
              ExitsSaying(0, "the protocol is LL"));
  EXPECT_EQ(
      occurrences(run("collc check reduce/chain --ranks 4 --target rccl --json").out, "target-may-hang"), 0);
}

TEST_F(Synth, ExplainsMistakes) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"scan --network dgx1 -o x.xml", "\"scan\" is none of allreduce"},
      {"allgather --network fat-tree -o x.xml", "so give --ranks"},
      {"allgather --network dgx1 --hosts 1 --ranks 9 -o x.xml", "too few for 9 ranks"},
      {"reduce --network dgx1 --root 8 -o x.xml", "root"},
      {"allgather --network dgx1 --size 0 -o x.xml", "--size 0"},
      {"allgather --network dgx1 -o x.xml --plot x.doc", "x.doc"},
      {"allgather --network dgx1 -o none/x.xml", "none/x.xml"},
      {"gather --network dgx1 --target msccl -o x.xml", "msccl has no gather"},
      {"allgather --network dgx1 --target rccl --chunks 6 -o x.xml", "--chunks 6 does not divide"},
      {"allgather --network dgx1 --target msccl --max-bytes 1M -o x.xml",
       "--max-bytes 1048576 is below --size"},
      {"allgather --network dgx1 --size 1K --min-bytes 1M -o x.xml", "--min-bytes 1048576 is above --size"},
  };
  for (const auto& [arguments, message] : cases)
    EXPECT_THAT(run("collc synth " + arguments), ExitsSaying(2, message));
  EXPECT_FALSE(std::filesystem::exists(path("x.xml")));
}

TEST_F(Synth, CompetesInTuningBesideXml) {
  const Outcome tuned = run("collsim tune --ranks 8 --network dgx1 --collective allgather -o tuned/");
  EXPECT_THAT(tuned, ExitsSaying(0, "synthesised/allgather-8-"));
  EXPECT_THAT(run("COLLC_SCHEDULES=tuned collc plan allgather --ranks 8 --size 64M"),
              ExitsSaying(0, "synthesised/"));

  ASSERT_THAT(run("collc synth broadcast --ranks 6 -o mine.xml && collsim tune mine.xml --ranks 6 "
                  "--collective broadcast -o flat/ && rm mine.xml"),
              ExitsSaying(0, "algorithms/mine/schedule.xml"));
  EXPECT_THAT(run("COLLC_SCHEDULES=flat collc plan broadcast --ranks 6 --size 64M"),
              ExitsSaying(0, "schedule.xml"));
  EXPECT_THAT(run("COLLC_SCHEDULES=flat collc plan broadcast --ranks 6 --size 8"),
              ExitsSaying(0, "broadcast/"));
}

}  // namespace
}  // namespace collc::test
