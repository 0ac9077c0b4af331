// What users of a release may have stored must work for good. The files are never regenerated.
#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "compiler/select/table.h"
#include "tests/support/process.h"

namespace collc::test {
namespace {

class WithFixtures : public InDirectory {
 protected:
  explicit WithFixtures(const std::string& release) {
    std::filesystem::copy(COLLC_SOURCE_DIR "/tests/fixtures/" + release, path(""),
                          std::filesystem::copy_options::recursive);
  }
};

class Version1 : public WithFixtures {
 protected:
  Version1() : WithFixtures("1.0") {}
};

TEST_F(Version1, ProgramsCompile) {
  for (const char* placement : {"--in-place", "--out-of-place"}) {
    EXPECT_THAT(
        run(std::string("collsim program.coll:pieces=3 --ranks 6 --ranks-per-node 4 --size 4K ") + placement),
        ExitsSaying(0, "0 wrong elements"));
  }
}

TEST_F(Version1, SchedulesReplay) {
  for (const char* name : {"schedule.xml", "ranks", "declared.xml", "msccl.xml", "rccl.xml"}) {
    const nlohmann::json report = run(std::string("collsim --size 4K --json ") + name).json();
    EXPECT_EQ(report["verdict"], "ok") << name;
    EXPECT_EQ(report["wrong"], 0) << name;
  }
}

TEST_F(Version1, NetworkFilesOpen) {
  for (const char* name : {"calibrated.toml", "fat-tree.toml", "torus.toml", "links.toml"}) {
    EXPECT_GT(run(std::string("collsim allreduce/ring --ranks 3 --no-data --json --network ") + name)
                  .json()["time_us"],
              0)
        << name;
  }
}

TEST_F(Version1, TuningTablesOpenWhole) {
  const std::string text = read("tuned/table-4.toml");
  const TuningTable table = parse_table({"table-4.toml", text});
  EXPECT_EQ(table.ranks, 4);
  ASSERT_EQ(table.choices.size(), occurrences(text, "[[choice]]"));
  for (const TuningTable::Choice& choice : table.choices)
    EXPECT_THAT(run("cd tuned; collc check --ranks 4 " + choice.algorithm), Exits(0));
}

class Version1Point1 : public WithFixtures {
 protected:
  Version1Point1() : WithFixtures("1.1") {}
};

TEST_F(Version1Point1, ProgramsAndSchedulesReplay) {
  for (const char* arguments : {"program.coll --ranks 6", "synthesised.coll --ranks 6", "synthesised.xml",
                                "uneven.xml --counts counts.csv", "exscan.xml", "plan.xml", "rccl.xml"}) {
    const nlohmann::json report = run(std::string("collsim --size 4K --json ") + arguments).json();
    EXPECT_EQ(report["verdict"], "ok") << arguments;
    EXPECT_EQ(report["wrong"], 0) << arguments;
  }
  EXPECT_THAT(run("collc check --strict barrier.xml"), Exits(0));
}

TEST_F(Version1Point1, NetworkFilesOpenWhole) {
  const auto links_of = [&](const std::string& arguments) {
    return run("collsim network --json " + arguments).json()["links"].size();
  };
  EXPECT_EQ(links_of("boxes.toml --hosts 2"), 8);
  EXPECT_EQ(links_of("dragonfly.toml"), 15);
  EXPECT_EQ(links_of("mesh.toml"), 7);
  EXPECT_EQ(links_of("rails.toml --hosts 4"), 24);
}

TEST_F(Version1Point1, TuningTablesChooseWhatTheyName) {
  const TuningTable table = parse_table({"table-6.toml", read("tuned/table-6.toml")});
  ASSERT_EQ(table.choices.size(), occurrences(read("tuned/table-6.toml"), "[[choice]]"));
  for (const TuningTable::Choice& choice : table.choices) {
    const std::string size = std::to_string(std::max<std::int64_t>(choice.min_bytes, 24) / 24 * 24 + 24);
    EXPECT_THAT(run("COLLC_SCHEDULES=tuned collc plan allgather --ranks 6 --size " + size),
                ExitsSaying(0, std::filesystem::path(choice.algorithm).filename().string()));
  }
}

class Version1Point2 : public WithFixtures {
 protected:
  Version1Point2() : WithFixtures("1.2") {}
};

TEST_F(Version1Point2, ProgramsSchedulesAndPlansAreRight) {
  for (const char* arguments : {"program.coll --ranks 6 --ranks-per-node 2", "schedule.xml"})
    EXPECT_THAT(run(std::string("collsim --size 4K ") + arguments), ExitsSaying(0, " 0 wrong elements"));
  for (const char* plan : {"plan.json", "packets.json"})
    EXPECT_EQ(run(std::string("collc check --json ") + plan).json()["verdict"], "ok") << plan;
}

TEST_F(Version1Point2, NetworkFilesOpenWhole) {
  EXPECT_EQ(run("collsim network --json gpus.toml --hosts 2").json()["links"].size(), 32);
  EXPECT_THAT(run("collsim network gpus.toml -o again.toml; cat again.toml"),
              ExitsSaying(0, read("gpus.toml").substr(read("gpus.toml").find("[gpu]"))));
  EXPECT_THAT(run("collsim network reducing.toml -o again.toml; cat again.toml"),
              ExitsSaying(0, "reducing_switches = [\"nvswitch\"]"));
}

TEST_F(Version1Point2, ProfilesHaveAllTheirCalls) {
  std::map<std::string, int> counts;
  const nlohmann::json profile = run("collsim profile profile --json").json();
  for (const nlohmann::json& row : profile["calls"])
    counts[fmt::format("{} of {}", row["collective"].get<std::string>(), row["bytes"].get<int>())] +=
        row["count"].get<int>();
  const std::map<std::string, int> recorded{
      {"allreduce of 1048576", 5}, {"allreduce of 4", 3}, {"allgather of 32", 1},  {"allgatherv of 40", 1},
      {"alltoall of 1024", 1},     {"barrier of 0", 1},   {"broadcast of 400", 6}, {"send of 4000", 1}};
  EXPECT_EQ(counts, recorded);
  EXPECT_NEAR(profile["time_us"], 123'700, 500);
  EXPECT_EQ(profile["latest_rank"], 1);
}

TEST_F(Version1Point2, TracesRun) {
  EXPECT_THAT(run("collsim workload trace/step --network ethernet"), ExitsSaying(0, "2 ranks, 2 calls"));
}

TEST_F(Version1Point2, TuningTablesServeTheirLayoutWithNoModel) {
  for (const char* name : {"tuned/table-4.toml", "tuned/table-6.toml"})
    EXPECT_EQ(parse_table({name, read(name)}).choices.size(), occurrences(read(name), "[[choice]]"));
  EXPECT_THAT(run("COLLC_SCHEDULES=tuned collc plan allgather --ranks 6 --ranks-per-node 1 --size 6M"),
              ExitsSaying(0, "runs allgather/rails"));
  EXPECT_THAT(run("collsim workload profile --network racks.toml --schedules tuned"),
              ExitsSaying(0, "allreduce/pipelined_rails:pieces=3"));
}

}  // namespace
}  // namespace collc::test
