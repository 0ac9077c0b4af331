#include "compiler/export/gpu_target.h"

#include <fmt/core.h>

#include "compiler/xml/rccl_sizes.h"
#include "compiler/xml/xml_reader.h"
#include "compiler/xml/xml_writer.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string findings_for(std::string_view target, const Schedule& schedule) {
  return text_of({.findings = check_for_target(schedule, verify(with_standard_sizes(schedule)),
                                               find_gpu_target(target))});
}

Schedule exported(std::string_view target, const Schedule& schedule) {
  return parse_schedule(
      to_xml(convert_for_target(schedule, find_gpu_target(target)).schedule, XmlExtensions::omit), "gpu.xml");
}

/// The step types of rank 0, lane after lane.
std::string types_of(const Schedule& schedule) {
  std::string types;
  for_each_step(schedule, [&](StepId id, const Step& step) {
    if (id.rank == 0) types += fmt::format("{}{}", types.empty() ? "" : " ", step.traits().name);
  });
  return types;
}

/// The limit that must prevent an export; empty if none may.
std::string limit_on(std::string_view target, const Schedule& schedule) {
  if (find_gpu_target(target).spelling_of(schedule.kind).empty()) return "refuses the collective";
  const bool in_place_alltoall = schedule.kind == CollectiveKind::alltoall && schedule.in_place;
  return target == "msccl" && in_place_alltoall ? "mishandles an in-place alltoall" : "";
}

void expect_export(std::string_view target, const Schedule& schedule) {
  SCOPED_TRACE(fmt::format("{} on {} ranks {} for {} under {}", schedule.name, schedule.rank_count(),
                           name_of(schedule.placements()[0]), target, schedule.protocol));
  if (const std::string limit = limit_on(target, schedule); !limit.empty()) {
    EXPECT_THAT(error_of([&] { exported(target, schedule); }), HasSubstr(limit));
    return;
  }
  const Schedule written = exported(target, schedule);
  EXPECT_THAT(findings_for(target, written), Not(HasSubstr("error")));
  EXPECT_THAT(findings_for(target, written), Not(HasSubstr("large sizes")));
  EXPECT_EQ(written.placements(), schedule.placements());

  // A loader's chunk is the call's count, times the ranks for three collectives, over nchunksperloop.
  Schedule loaded = written;
  if (is_gather_or_scatter(schedule.kind)) loaded.loop_chunks *= schedule.rank_count();
  loaded.kind = schedule.kind;
  loaded.declaration = schedule.declaration;
  EXPECT_EQ(verify(loaded).verdict, Verdict::ok);
  if (target != "rccl") return;
  for_each_step(written, [](StepId, const Step& step) {
    EXPECT_THAT(step.traits().name, ::testing::AnyOf("s", "r", "cpy", "re", "nop"));
  });
}

TEST(GpuTarget, EveryAlgorithmExportsWithinTheLimits) {
  for (const std::string& name : built_in_names()) {
    for (const int ranks : {2, 8, 16}) {
      for (const Placement placement : kPlacements) {
        Schedule schedule = built_in(name, ranks, placement).schedule;
        for (const char* protocol : {"Simple", "LL"}) {
          schedule.protocol = protocol;
          for (const char* target : {"msccl", "rccl"}) expect_export(target, schedule);
        }
      }
    }
  }
}

TEST(GpuTarget, UnfusesStepsForRccl) {
  const Schedule ring = built_in("allreduce/ring", 3).schedule;
  EXPECT_THAT(findings_for("rccl", ring), HasSubstr("its kernels have no rcs, rrc, rrs or rrcs"));
  EXPECT_THAT(findings_for("msccl", ring), Not(HasSubstr("its kernels")));
  EXPECT_EQ(types_of(exported("msccl", ring)), "s rrs rrcs rcs r");
  EXPECT_EQ(types_of(exported("rccl", ring)), "s r re s r re s r s r");
}

TEST(GpuTarget, UnfusingKeepsBothPlacementsRight) {
  const std::string ranks = "\n gpu\n tb 1 1\n s i0\n rrc i0 o0\n gpu\n tb 0 0\n s i0\n rrc i0 o0";
  for (const auto& [placements, types, scratch] : {std::tuple{"inplace=0", "s r re", 0},
                                                   {"inplace=1", "s r re", 1},
                                                   {"inplace=1 outofplace=1", "s r cpy re", 1}}) {
    const Schedule written = exported("rccl", sketch(fmt::format("allreduce 1 {}{}", placements, ranks)));
    EXPECT_EQ(verify(written).verdict, Verdict::ok) << placements;
    EXPECT_EQ(types_of(written), types) << placements;
    EXPECT_EQ(written.ranks[0].scratch_chunks, scratch) << placements;
  }
}

TEST(GpuTarget, MovesSendsToAnotherLaneOnlyWhereOneWouldBeTooLong) {
  EXPECT_EQ(exported("rccl", built_in("allreduce/ring", 13).schedule).ranks[0].lanes.size(), 1);
  const VerifiedSchedule split = require_sound(exported("rccl", built_in("allreduce/ring", 22).schedule));
  EXPECT_EQ(split.schedule.ranks[0].lanes.size(), 2);
  EXPECT_TRUE(replays_right(split, {.count = 45}));
}

TEST(GpuTarget, FencesRcclsSendsUnderLL) {
  const std::string other_lane = "\n gpu s=1\n tb {0} -1\n s i0 !\n tb -1 {0}\n r s0\n re s0 i0 @0.0";
  Schedule schedule = sketch("allreduce 1 inplace=1" + fmt::format(fmt::runtime(other_lane), 1) +
                             fmt::format(fmt::runtime(other_lane), 0));
  EXPECT_THAT(findings_for("rccl", schedule), Not(HasSubstr("no barrier")));
  EXPECT_EQ(types_of(exported("rccl", schedule)), "s r re");
  schedule.protocol = "LL";
  EXPECT_THAT(findings_for("rccl", schedule), HasSubstr("under LL a send ends with no barrier"));
  EXPECT_THAT(findings_for("msccl", schedule), Not(HasSubstr("no barrier")));
  const Schedule written = exported("rccl", schedule);
  EXPECT_EQ(types_of(written), "s cpy r re");
  EXPECT_EQ(written.at({0, 1, 1}).after, (Dependency{0, 1}));

  Schedule same_lane = sketch("allreduce 1\n gpu s=1\n tb 1 -1\n s s0\n cpy i0 s0\n gpu\n tb -1 0\n r o0");
  same_lane.protocol = "LL";
  EXPECT_THAT(findings_for("rccl", same_lane), HasSubstr("no barrier"));
}

TEST(GpuTarget, CountsOneBlockOfRcclsGatherAndScatter) {
  for (const char* name : {"gather/binomial", "scatter/linear"}) {
    Schedule schedule = compile(built_in_algorithm(name), {.ranks = 4, .root = 1, .instances = 3}).schedule;
    EXPECT_THAT(findings_for("rccl", schedule), HasSubstr("every chunk would be 4 times too small"));
    schedule.min_bytes = 1001;
    schedule.max_bytes = 4003;
    const Schedule written = exported("rccl", schedule);
    EXPECT_EQ(written.loop_chunks, 3);
    EXPECT_EQ(written.min_bytes, 251);
    EXPECT_EQ(written.max_bytes, 1000);
    EXPECT_EQ(with_standard_sizes(written).loop_chunks, 12);
    EXPECT_EQ(with_standard_sizes(written).max_bytes, 4000);
  }
}

TEST(GpuTarget, KnowsWhichCallsMscclChoosesAFileFor) {
  const std::string ranks =
      "\n gpu\n tb 1 1\n s i1\n r o1\n cpy i0 o0\n gpu\n tb 0 0\n s i0\n r o0\n cpy i1 o1";
  Schedule both = sketch("alltoall 2 inplace=1 outofplace=1" + ranks);
  EXPECT_EQ(exported("msccl", both).placements(), std::vector{Placement::out_of_place});
  EXPECT_EQ(exported("rccl", both).placements(), both.placements());
  both.name = "2D";
  EXPECT_THAT(findings_for("msccl", both), HasSubstr("it runs an algorithm of its own instead"));
  EXPECT_EQ(exported("msccl", both).name, "alltoall");

  EXPECT_THAT(
      findings_for("msccl", sketch("allreduce 1 inplace=1 outofplace=1\n gpu\n tb -1 -1\n cpy i0 o0")),
      HasSubstr("msccl ignores outofplace"));
  EXPECT_THAT(findings_for("rccl", built_in("reduce/chain", 3, Placement::in_place).schedule),
              HasSubstr("all must call it in place"));
}

TEST(GpuTarget, ClaimsEqualBuffersForMscclsCustomCollectives) {
  Schedule schedule = built_in("allgather/ring", 4).schedule;
  schedule.kind = CollectiveKind::unknown;
  schedule.kind_spelling = "custom";
  EXPECT_THAT(findings_for("msccl", schedule), HasSubstr("each must be 0, or 4 and 4"));
  EXPECT_EQ(exported("msccl", schedule).ranks[0].input_chunks, 4);
}

TEST(GpuTarget, GivesAnIdleRankAThreadBlock) {
  const Schedule schedule = sketch("custom 1\n gpu\n tb 1 -1\n s i0\n gpu\n tb -1 0\n r o0\n gpu");
  EXPECT_THAT(findings_for("msccl", schedule), HasSubstr("rank 2, which has no tb"));
  EXPECT_EQ(exported("msccl", schedule).ranks[2].lanes.size(), 1);
}

TEST(GpuTarget, WarnsOfAConnectionWithOneEnd) {
  const Schedule schedule = sketch("broadcast 1 inplace=1\n gpu\n tb 1 1\n s i0\n gpu\n tb -1 0\n r o0");
  EXPECT_THAT(findings_for("rccl", schedule), HasSubstr("rank 0 tb 0: rank 1 has no tb for the other end"));
  EXPECT_THAT(findings_for("rccl", exported("rccl", schedule)), Not(HasSubstr("the other end")));
}

TEST(GpuTarget, RefusesABufferThatOnlyTheRootHas) {
  const Schedule schedule = sketch("reduce 1\n gpu\n tb -1 1\n rrc i0 o0\n gpu\n tb 0 -1\n cpy i0 o0\n s o0");
  EXPECT_THAT(error_of([&] { exported("msccl", schedule); }), HasSubstr("only the root has that buffer"));
}

TEST(GpuTarget, WarnsOfBroadcastAndReduceBetweenHostsUnderSimple) {
  for (const char* name : {"broadcast/chain", "reduce/chain"}) {
    Schedule schedule = built_in(name, 4).schedule;
    EXPECT_THAT(findings_for("msccl", schedule), HasSubstr("under Simple between hosts"));
    schedule.protocol = "LL";
    EXPECT_THAT(findings_for("msccl", schedule), Not(HasSubstr("between hosts")));
  }
}

TEST(GpuTarget, CountsEveryGpuAmongARanksElements) {
  // With <algo> and two <gpu>, 16 tbs and 4,076 steps make 4,095 elements.
  const auto with_steps = [](int steps) {
    std::string text = "custom 1\n gpu\n tb -1 -1\n gpu s=1";
    for (int step = 0; step < steps; ++step)
      text += step % 256 == 0 ? "\n tb -1 -1\n cpy s0 s0" : "\n cpy s0 s0";
    return findings_for("msccl", sketch(text));
  };
  EXPECT_THAT(with_steps(4076), Not(HasSubstr("XML elements")));
  EXPECT_THAT(with_steps(4077), HasSubstr("4,096 XML elements on rank 1"));
}

TEST(GpuTarget, FindsMoreChannelsOrThreadBlocksThanFit) {
  Schedule schedule = built_in("allreduce/ring", 2).schedule;
  schedule.channels = 33;
  schedule.ranks[0].lanes.resize(109);
  EXPECT_THAT(findings_for("msccl", schedule), HasSubstr(R"(nchannels="33"; its limit is 32)"));
  EXPECT_THAT(findings_for("msccl", schedule), HasSubstr("may hang on 109 tbs on rank 0"));
}

TEST(GpuTarget, AllowsReductionsThatTheLoadersDoNotMerge) {
  const Schedule schedule = sketch("custom 2\n gpu s=2\n tb -1 -1\n re i0 s0 x2\n re o0 s0");
  EXPECT_THAT(findings_for("msccl", schedule), Not(HasSubstr("their cnt differ")));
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
              HasSubstr("rccl refuses 117 steps in rank 0 tb 0; its limit is 64"));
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

TEST(GpuTarget, LimitsTheSizeToWhatTheSlotsHold) {
  // Partners first swap 4 of the 8 chunks, so two chunks must share each of the two slots of 2 MiB.
  Schedule schedule = built_in("allreduce/rabenseifner", 8).schedule;
  EXPECT_EQ(exported("rccl", schedule).max_bytes, 8 << 20);
  EXPECT_EQ(exported("msccl", schedule).max_bytes, (8 << 20) + 1);
  EXPECT_THAT(text_of(convert_for_target(schedule, find_gpu_target("rccl")).report),
              HasSubstr("rccl ignores this file above 8,388,608 bytes"));
  EXPECT_EQ(exported("rccl", built_in("allreduce/ring", 8).schedule).max_bytes, 0);

  schedule.max_bytes = (8 << 20) + 1;
  const Schedule as_asked = exported("rccl", schedule);
  EXPECT_EQ(as_asked.max_bytes, schedule.max_bytes);
  EXPECT_THAT(findings_for("rccl", as_asked), HasSubstr("may hang on large sizes, above 8,388,608 bytes"));
}

TEST(GpuTarget, RefusesWhatOverfillsTheSlotsAtEverySize) {
  const std::string steps = "\n s i0\n s i0\n s i0\n r o0\n r o0\n r o0";
  Schedule schedule = sketch("custom 1\n gpu\n tb 1 1" + steps + "\n gpu\n tb 0 0" + steps);
  EXPECT_THAT(error_of([&] { exported("msccl", schedule); }), HasSubstr("every size, by hanging"));
  schedule.protocol = "LL";
  EXPECT_EQ(exported("msccl", schedule).max_bytes, std::int64_t{1} << 31);
}

TEST(GpuTarget, KeepsMscclsLimitLowOnlyToSpareScratch) {
  const GpuTarget& msccl = find_gpu_target("msccl");
  const Schedule schedule = sketch("allreduce 1\n gpu s=1\n tb -1 -1\n cpy i0 s0\n cpy s0 o0");
  const VerifiedSchedule any_size = convert_for_target(schedule, msccl);
  EXPECT_EQ(any_size.schedule.max_bytes, 128 << 20);
  EXPECT_THAT(text_of(any_size.report), HasSubstr("msccl ignores this file from 128 MiB on"));
  EXPECT_EQ(convert_for_target(schedule, msccl, 128 << 20).schedule.max_bytes, (128 << 20) + 1);
}

TEST(GpuTarget, RefusesAFileThatIsSkippedAtItsOwnSize) {
  const auto fault = [](const char* target, const char* name, int ranks, std::int64_t size) {
    return error_of(
        [&] { convert_for_target(built_in(name, ranks).schedule, find_gpu_target(target), size); });
  };
  for (const char* target : {"msccl", "rccl"}) {
    EXPECT_THAT(fault(target, "allreduce/ring", 6, 1024), HasSubstr("6 chunks do not divide a block's 128"));
    EXPECT_THAT(fault(target, "allreduce/rabenseifner", 8, 16 << 20),
                HasSubstr("it ends at 8,388,608 bytes"));
    EXPECT_EQ(convert_for_target(built_in("allreduce/ring", 6).schedule, find_gpu_target(target), 3 << 10)
                  .schedule.loop_chunks,
              6);
  }
  EXPECT_THAT(fault("msccl", "allgather/ring", 6, std::int64_t{3} << 30), HasSubstr("overflows 32 bits"));
}

TEST(GpuTarget, RefusesARangeInWhichNoSizeRuns) {
  for (const char* target : {"msccl", "rccl"}) {
    Schedule ring = built_in("allreduce/ring", 6).schedule;
    EXPECT_THAT(text_of(convert_for_target(ring, find_gpu_target(target)).report),
                HasSubstr("a multiple of 6"));
    ring.min_bytes = 1024;
    ring.max_bytes = 1025;
    EXPECT_THAT(error_of([&] { exported(target, ring); }), HasSubstr("none splits into 6 equal chunks"));
    Schedule halving = built_in("allreduce/rabenseifner", 8).schedule;
    halving.min_bytes = 16 << 20;
    EXPECT_THAT(error_of([&] { exported(target, halving); }), HasSubstr("every size, by hanging"));
  }
}

}  // namespace
}  // namespace collc::test
