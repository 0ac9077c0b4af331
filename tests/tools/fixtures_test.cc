// What users of a release may have stored must work for good. The files are never regenerated.
#include <nlohmann/json.hpp>

#include "compiler/select/table.h"
#include "tests/support/process.h"

namespace collc::test {
namespace {

class Version1 : public InDirectory {
 protected:
  Version1() {
    std::filesystem::copy(COLLC_SOURCE_DIR "/tests/fixtures/1.0", path(""),
                          std::filesystem::copy_options::recursive);
  }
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

}  // namespace
}  // namespace collc::test
