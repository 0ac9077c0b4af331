// The commands, on MSCCL++ plans.
#include "tests/support/plans.h"

#include <fmt/core.h>

#include "tests/support/process.h"

namespace collc::test {
namespace {

using ::testing::HasSubstr;
using PlanCommands = InDirectory;

TEST_F(PlanCommands, AFaultIsNamedAndDrawn) {
  write("saved as.txt", "\ufeff" + sketch_plan({"nop; rre i0+2,Ri0+2 > i0+2"}, {{"name", "<a\">"}}).dump(2));
  const Outcome checked = run("collc check 'saved as.txt' --json");
  EXPECT_THAT(checked, ExitsSaying(1, "GPU 1 tb 0 op 1 (rre)"));
  EXPECT_EQ(checked.json()["verdict"], "race");
  EXPECT_GT(checked.json()["findings"][0]["line"], 1);
  ASSERT_THAT(run("collc graph 'saved as.txt' -o x.dot && dot -Tsvg x.dot -o x.svg"), Exits(0));
  EXPECT_EQ(occurrences(read("x.dot"), "#ffd8d3"), 2);
  EXPECT_THAT(run("collsim 'saved as.txt'"), ExitsSaying(1, "refused: race"));
  EXPECT_THAT(run("collc export 'saved as.txt' --to cpp -o x.cc"), ExitsSaying(2, "is a plan for MSCCL++"));
  EXPECT_THAT(run("truncate -s 1G big.json; collc check big.json"), ExitsSaying(1, "256 MiB"));
}

TEST_F(PlanCommands, ExportsUsePortsBetweenHostsAndPacketsForSmallSizes) {
  write("mine.coll",
        "algorithm allreduce(chunks = 1) {\n  reduce 0 up binomial_tree(world)\n  send 0 along world\n}\n");
  ASSERT_THAT(
      run("collc compile mine.coll --ranks 4 -o x.xml && collc export x.xml --to mscclpp -o one.json && "
          "collc export x.xml --to mscclpp --ranks-per-node 2 --size 64K -o two.json && collc check one.json "
          "two.json --strict"),
      Exits(0));
  const nlohmann::json one = nlohmann::json::parse(read("one.json"));
  const nlohmann::json two = nlohmann::json::parse(read("two.json"));
  EXPECT_EQ(one["protocol"], "Simple");
  EXPECT_EQ(two["protocol"], "LL");
  EXPECT_NE(one["name"], two["name"]);
  EXPECT_EQ(occurrences(read("one.json"), "\"port\""), 0);
  EXPECT_GT(occurrences(read("two.json"), "\"port\""), 0);
  EXPECT_EQ(replay_plan(one, 1) + replay_plan(two, 1), "");
}

TEST_F(PlanCommands, WhatCannotBeExportedIsRefusedAndLeavesNoFile) {
  for (const auto& [arguments, reason] :
       {std::pair{"alltoall/direct --ranks 120", "more than 108 thread blocks"},
        {"alltoallv/direct --ranks 4", "no uneven counts"},
        {"allreduce/ring --ranks 4 --max-bytes 32", "no size in its range"}}) {
    EXPECT_THAT(run(fmt::format("collc export {} --to mscclpp -o x.json", arguments)),
                ExitsSaying(1, reason));
    EXPECT_FALSE(exists(path("x.json")));
  }
  EXPECT_THAT(run("collc export allreduce/ring --ranks 4 --to mscclpp --proto LL128 -o x.json"),
              ExitsSaying(2, "no LL128"));
}

TEST_F(PlanCommands, AnOperatorOtherThanTheSumGetsAWarning) {
  EXPECT_THAT(run("collc export allreduce/ring --ranks 2 --to mscclpp -o p.json\n"
                  "sed -i 's/\"src_buff\"/\"reduce_op\": \"min\", &/' p.json; collc check p.json"),
              ExitsSaying(0, "has a reduce_op that the executor ignores"));
}

TEST_F(PlanCommands, TimesHoldByHand) {
  write("n.toml", R"(format = 1
topology = "links"
nodes = ["a", "b"]
hosts = [["a", "b"]]
link = [{ between = ["a", "b"], latency = "2us", bandwidth = "100GB/s" }]
gpu = { launch = "5us", efficiency = 1.0, simple = { hop = "1us", block_rate = "80GB/s" } }
)");
  const auto time_of = [&](const std::string& sketch, const char* size) {
    write("p.json", sketch_plan({sketch}, {{"collective", "allgather"}}).dump());
    return run(fmt::format("collsim p.json --network n.toml --size {} --timeline t.svg --json", size))
        .json()["time_us"]
        .get<double>();
  };
  const auto block = [](int channel, const char* slice) {
    return fmt::format("signal {0}; wait {0}; nop; put o{{a}} > Ro{{a}} {1}; nop; signal {0}; wait {0}",
                       channel, slice);
  };
  EXPECT_NEAR(time_of(block(0, ""), "32"), 5 + 3 + 3, 0.01);
  EXPECT_NEAR(time_of(block(0, ""), "16000000"), 11 + 100, 0.01);
  EXPECT_NEAR(time_of(block(0, "0/2") + "|" + block(1, "1/2"), "16000000"), 11 + 80, 0.01);
}

TEST_F(PlanCommands, SynthesisTimesThePlanThatItWrites) {
  for (const char* size : {"32K", "256M"}) {
    const std::string job = fmt::format("--network dgx-a100 --size {} --json", size);
    const nlohmann::json found =
        run("collc synth allgather --ranks 16 --target mscclpp -o p.json " + job).json();
    EXPECT_EQ(found["verdict"], "ok");
    EXPECT_EQ(run("collsim p.json " + job).json()["time_us"], found["time_us"]);
    EXPECT_THAT(read("p.json"), HasSubstr(size == std::string("32K") ? "\"LL\"" : "\"Simple\""));
    const nlohmann::json compared =
        run("collsim compare p.json allgather/ring --library nccl " + job).json()["schedules"];
    ASSERT_EQ(compared.size(), 3);
    EXPECT_EQ(compared[1]["time_us"][0], found["time_us"]);
    EXPECT_LT(compared[1]["time_us"][0], 1.1 * compared[0]["time_us"][0].get<double>());
  }
}

}  // namespace
}  // namespace collc::test
