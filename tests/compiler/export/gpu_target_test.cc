#include "compiler/export/gpu_target.h"

#include "compiler/xml/xml_reader.h"
#include "compiler/xml/xml_writer.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string findings_for(std::string_view target, const Schedule& schedule) {
  return text_of({.findings = check_for_target(schedule, verify(schedule), find_gpu_target(target))});
}

Schedule exported(std::string_view target, const Schedule& schedule) {
  return parse_schedule(
      to_xml(convert_for_target(schedule, find_gpu_target(target)).schedule, XmlExtensions::omit), "gpu.xml");
}

TEST(GpuTarget, EveryAlgorithmExportsWithinTheLimits) {
  for (const char* target : {"msccl", "rccl"}) {
    for (const std::string& name : built_in_names()) {
      const Schedule schedule = built_in(name, 8, Placement::in_place).schedule;
      if (find_gpu_target(target).spelling_of(schedule.kind).empty()) {
        EXPECT_THAT(error_of([&] { exported(target, schedule); }), HasSubstr("refuses the collective"));
        continue;
      }
      const Schedule written = exported(target, schedule);
      EXPECT_TRUE(verify(written).sound()) << name;
      EXPECT_THAT(findings_for(target, written), Not(HasSubstr("error"))) << name;
    }
  }
}

TEST(GpuTarget, SpellsReduceScatterForEachLoader) {
  const Schedule for_rccl = exported("rccl", built_in("reduce_scatter/ring", 4).schedule);
  EXPECT_EQ(for_rccl.kind_spelling, "reducescatter");
  EXPECT_THAT(findings_for("msccl", for_rccl),
              HasSubstr(R"(msccl refuses coll="reducescatter"; it wants "reduce_scatter")"));
  EXPECT_THAT(findings_for("msccl", for_rccl), HasSubstr("so no size matches"));
  EXPECT_EQ(exported("msccl", for_rccl).max_bytes, 128 << 20);
}

TEST(GpuTarget, NamesTheLimitThatPreventsAnExport) {
  const Schedule ring = built_in("allreduce/ring", 40).schedule;
  EXPECT_THAT(error_of([&] { exported("rccl", ring); }),
              HasSubstr("rccl refuses 79 steps in rank 0 tb 0; its limit is 64"));
  EXPECT_EQ(exported("msccl", ring).step_count(), ring.step_count());
  EXPECT_THAT(error_of([] { exported("msccl", built_in("alltoall/direct", 40).schedule); }),
              HasSubstr("more than 32 peers"));
}

TEST(GpuTarget, FindsAndMendsWhatLoadersTripOn) {
  const std::string header = "allreduce 100 inplace=0\n gpu s=100\n tb -1 -1\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {header + "cpy i0 o0 x100", "cnt must be 1 to 71"},
      {header + "cpy i0 o0 x100", "its offset is beyond the i_chunks or o_chunks"},
      {header + "nop\n cpy i0 o0 x100", "a nop must carry a dependency"},
      {header + "cpy i0 s0 x100 !\n tb -1 -1\n nop @0.0\n cpy s0 o0 x100",
       "must be followed by a real step that carries a dependency"},
      {header + "cpy i0 s0 x100 !\n tb -1 -1\n nop @0.0 !\n tb -1 -1\n cpy s0 o0 x100 @1.0",
       "a nop cannot be waited for"},
      {header + "cpy i0 o0 x100\n cpy i0 s0 x2\n re i0 s0 x2\n re i0 s0", "though their cnt differ"},
  };
  for (const auto& [text, complaint] : cases) {
    EXPECT_THAT(findings_for("msccl", sketch(text)), HasSubstr(complaint));
    EXPECT_EQ(verify(exported("msccl", sketch(text))).verdict, Verdict::ok) << text;
  }
}

TEST(GpuTarget, ListsSpellingsThatOnlyWeForgive) {
  std::string xml = "<?xml version='1.0'?>\n" + sketch_xml("allreduce 1\n gpu\n tb -1 -1\n cpy i0 o0");
  xml.replace(xml.find("\"sketch\""), 8, "'sketch'\t");
  const std::string text = findings_for("rccl", parse_schedule(xml, "x.xml"));
  for (const char* complaint :
       {"x.xml:1: error: rccl refuses an XML declaration", "x.xml:2: error: rccl refuses single quotes",
        "a tab", "attribute minBytes"}) {
    EXPECT_THAT(text, HasSubstr(complaint));
  }
  EXPECT_THAT(findings_for("msccl", parse_schedule(xml, "x.xml")), Not(HasSubstr("minBytes")));
}

TEST(GpuTarget, TurnsCopyElementsIntoSteps) {
  Schedule schedule = sketch("allgather 2\n gpu\n tb 1 1\n s o0\n r o1\n gpu\n tb 0 0\n s o1\n r o0");
  schedule.ranks[0].copies = {{0, 0, 2}};
  schedule.ranks[1].copies = {{0, 1, 6}};
  EXPECT_THAT(text_of(verify(schedule)), HasSubstr("depends on <copy> elements"));
  EXPECT_THAT(findings_for("rccl", schedule), HasSubstr("rccl mishandles <copy>"));
  Schedule unchecked = schedule;
  unchecked.kind = CollectiveKind::unknown;
  EXPECT_THAT(findings_for("msccl", unchecked), HasSubstr("msccl mishandles <copy>"));
  const Report report = verify(exported("rccl", schedule));
  EXPECT_EQ(report.verdict, Verdict::ok);
  EXPECT_EQ(text_of(report), "");
}

TEST(GpuTarget, KeepsTheNameWithinTheLoadersBuffer) {
  Schedule schedule = built_in("allreduce/ring", 2).schedule;
  schedule.name = std::string(256, 'x');
  EXPECT_THAT(findings_for("rccl", schedule), HasSubstr("mishandles a name of more than 255 bytes"));
  EXPECT_EQ(exported("rccl", schedule).name, "allreduce");
}

TEST(GpuTarget, WarnsWhereTwoSlotsAreTooFew) {
  EXPECT_THAT(findings_for("rccl", built_in("allreduce/rabenseifner", 8).schedule),
              HasSubstr("may hang on large sizes"));
  EXPECT_THAT(findings_for("rccl", built_in("allreduce/ring", 8).schedule), Not(HasSubstr("may hang")));
}

}  // namespace
}  // namespace collc::test
