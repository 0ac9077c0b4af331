#include "runtime/planner/user_rules.h"

#include "compiler/xml/xml_writer.h"
#include "runtime/planner/folder_use.h"
#include "tests/support/process.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::string_view kProgram =
    "algorithm allreduce(chunks = ranks) {\n  ring_allreduce(world, 0..chunks)\n}\n";
constexpr std::string_view kTable =
    "format = 1\nranks = 2\n[[choice]]\ncollective = 'allgather'\nalgorithm = 'allgather/ring'\n";

const HostGroup kAlone{0, {0}};

class Folder : public InDirectory {
 protected:
  UserRules rules() const {
    return rules_in(ScheduleFolder(path("d"), kAlone), {consecutive_nodes(2, 2)}, {}, kAlone);
  }

  std::vector<std::string> names() const {
    std::vector<std::string> found;
    for (const Rule& rule : rules().rules) found.push_back(rule.name);
    return found;
  }
};

TEST_F(Folder, AFileThatFitsOneTeamIsNoMisfitOfAnother) {
  write("d/own/a.xml", to_xml(built_in("allgather/ring", 2).schedule));
  write("d/table-2.toml",
        "format = 1\nranks = 2\n[[choice]]\ncollective = 'allgather'\nalgorithm = 'own/a.xml'\n");
  const UserRules of_three =
      rules_in(ScheduleFolder(path("d"), kAlone), {consecutive_nodes(3, 3)}, {}, kAlone);
  const std::string remark = "table-2.toml was passed over on 3 ranks: it is for 2";
  EXPECT_THAT(of_three.remarks, ElementsAre(remark));
  FolderUse use;
  use.add(of_three);
  EXPECT_FALSE(use.is_moot(remark));
  EXPECT_EQ(use.warning(), std::nullopt);
  use.add(rules());
  EXPECT_TRUE(use.is_moot(remark));
}

TEST_F(Folder, FilesAreKnownByTheirContent) {
  const std::string xml = to_xml(built_in("alltoall/direct", 2).schedule);
  for (const auto& [name, text, rule] :
       std::vector<std::array<std::string_view, 3>>{{"RING.COLL", kProgram, "RING.COLL"},
                                                    {"ring.coll.txt", kProgram, "ring.coll.txt"},
                                                    {"ring", kProgram, "ring"},
                                                    {"table-2.TOML", kTable, "allgather/ring"},
                                                    {"tuned.cfg", kTable, "allgather/ring"},
                                                    {"A.XML", xml, "A.XML"},
                                                    {"a.xml.txt", xml, "a.xml.txt"},
                                                    {"wrongly.coll", xml, "wrongly.coll"}}) {
    const std::filesystem::path file = write("d/" + std::string(name), text);
    EXPECT_THAT(names(), ElementsAre(rule));
    EXPECT_THAT(rules().remarks, ::testing::IsEmpty());
    std::filesystem::remove(file);
  }
}

TEST_F(Folder, LitterIsPassedOverAndReported) {
  write("d/ring.coll", kProgram);
  write("d/._ring.coll", std::string_view("\0\5\26\7 Mac OS X", 13));
  std::filesystem::create_symlink("someone@host.123", path("d/.#ring.coll"));
  for (const char* copy : {"#ring.coll#", "a.coll~", "a.coll.bak", ".a.coll.swp"})
    write(std::string("d/") + copy, kProgram);
  write("d/.DS_Store", "\1Bud1");
  write("d/README.md", "Write one like this:\n\n```\n" + std::string(kProgram) + "```\n");
  write("d/topo.xml", "<system version='1'></system>\n");
  write("d/old/ring.coll", kProgram);
  write("d/unused.coll", "def f() { }");
  ASSERT_THAT(run("mkfifo d/pipe"), Exits(0));
  EXPECT_THAT(names(), ElementsAre("ring.coll"));
  EXPECT_EQ(rules().remarks.size(), 12);
  EXPECT_THAT(run("COLLC_SCHEDULES=d collc plan allreduce --ranks 2"),
              ExitsSaying(0, "._ring.coll was passed over"));
}

TEST_F(Folder, WhatOthersReferToCountsAsUsed) {
  write("d/lib/mine.coll", "def f() { }");
  write("d/more.coll", "def g() { }");
  write("d/ring.coll", "import \"lib/mine\"\nimport \"more\"\n" + std::string(kProgram));
  EXPECT_THAT(rules().remarks, ::testing::IsEmpty());
}

TEST_F(Folder, AFaultInAFileThatIsNamedAsOursIsAnError) {
  for (const char* name : {"d/RING.COLL", "d/cut.xml", "d/table.toml"}) {
    const std::filesystem::path file = write(name, "{ [");
    EXPECT_THAT(error_of<Error>([&] { rules(); }), HasSubstr(file.filename()));
    std::filesystem::remove(file);
  }
}

}  // namespace
}  // namespace collc::test
