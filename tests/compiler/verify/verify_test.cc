#include "compiler/verify/verify.h"

#include "tests/support/schedules.h"

namespace collc::test {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// The report must have this verdict. Returns its text.
std::string judged(Verdict verdict, std::string_view text) {
  const Report report = verify(sketch(text));
  EXPECT_EQ(name_of(report.verdict), name_of(verdict)) << text_of(report);
  return text_of(report);
}

TEST(Verify, AcceptsAnExchange) {
  const Report report =
      verify(sketch("allreduce 1\n gpu\n tb 1 1\n s i0\n rrc i0 o0\n gpu\n tb 0 0\n s i0\n rrc i0 o0"));
  EXPECT_EQ(report.verdict, Verdict::ok);
  EXPECT_THAT(report.findings, IsEmpty());
  EXPECT_EQ(report.summary.rounds, 1);
  EXPECT_EQ(report.summary.buffering, 1);
}

TEST(Verify, PrintsADeadlocksCycle) {
  EXPECT_EQ(judged(Verdict::deadlock,
                   "allreduce 1\n gpu\n tb 1 1\n rrc i0 o0\n s i0\n gpu\n tb 0 0\n rrc i0 o0\n s i0"),
            "x.xml:4: error: deadlock: 4 steps wait for each other\n"
            "  x.xml:4: rank 0 tb 0 step 0 (rrc) waits for the message of\n"
            "  x.xml:9: rank 1 tb 0 step 1 (s) comes in its tb after\n"
            "  x.xml:8: rank 1 tb 0 step 0 (rrc) waits for the message of\n"
            "  x.xml:5: rank 0 tb 0 step 1 (s) comes in its tb after\n"
            "  x.xml:4: rank 0 tb 0 step 0 (rrc), where the cycle began\n");
}

TEST(Verify, FindsAStepThatWaitsForItself) {
  EXPECT_THAT(judged(Verdict::deadlock, "allreduce 1\n gpu\n tb -1 -1\n cpy i0 o0 @0.0 !"),
              HasSubstr("a step waits for itself"));
}

TEST(Verify, NamesARaceAndItsRemedy) {
  EXPECT_EQ(
      judged(
          Verdict::race,
          "allreduce 1 inplace=1\n gpu\n tb 1 -1\n s i0\n tb -1 1\n rrc i0\n gpu\n tb 0 0\n s i0\n rrc i0"),
      "x.xml:6: error: race on i[0] of rank 0: one step writes it, one reads it, and nothing orders them\n"
      "  x.xml:4: rank 0 tb 0 step 0 (s): send i[0] to rank 1\n"
      "  x.xml:6: rank 0 tb 1 step 0 (rrc): i[0] = message from rank 1 + i[0]\n"
      "  to order them as listed, give the second depid=\"0\" deps=\"0\", and the first hasdep=\"1\"\n");
  judged(Verdict::ok,
         "allreduce 1 inplace=1\n gpu\n tb 1 -1\n s i0 !\n tb -1 1\n rrc i0 @0.0\n gpu\n tb 0 0\n s i0\n rrc "
         "i0");
}

TEST(Verify, AdvisesThatAReaderWaitsForTheOnlyWriter) {
  EXPECT_THAT(
      judged(
          Verdict::race,
          "broadcast 1\n gpu\n tb 1 -1\n s i0\n cpy i0 o0\n gpu s=1\n tb -1 -1\n cpy s0 o0\n tb -1 0\n r s0"),
      HasSubstr("give the second depid=\"1\" deps=\"0\""));
}

TEST(Verify, CountsAChainThroughAnotherRankAsOrder) {
  judged(Verdict::ok,
         "allreduce 1 inplace=1\n gpu\n tb 1 -1\n s i0\n tb -1 1\n r i0\n gpu\n tb 0 0\n rrcs i0");
}

TEST(Verify, ChecksBothPlacementsOfOneFile) {
  const std::string lanes = "\n gpu\n tb 1 -1\n s i0\n tb -1 1\n rrc i0 o0\n gpu\n tb 0 0\n s i0\n rrc i0 o0";
  judged(Verdict::ok, "allreduce 1" + lanes);
  EXPECT_THAT(judged(Verdict::race, "allreduce 1 inplace=1 outofplace=1" + lanes),
              HasSubstr("of rank 0 in place"));
}

TEST(Verify, SaysWhatIsMissing) {
  EXPECT_EQ(
      judged(Verdict::wrong_result, "allreduce 1\n gpu\n tb 1 1\n s i0\n r o0\n gpu\n tb 0 0\n s i0\n r o0"),
      "x.xml:5: error: o[0] of rank 0 is missing i[0] of rank 0\n"
      "  allreduce needs the sum of i[0] of ranks 0 and 1 there\n"
      "  x.xml:5: rank 0 tb 0 step 1 (r): o[0] = message from rank 1 (wrote it last)\n"
      "  and 1 more like it, on rank 1\n");
}

TEST(Verify, SaysWhatIsDoubledAndWhere) {
  const std::string text =
      judged(Verdict::wrong_result, "allreduce 1\n gpu s=1\n tb -1 -1\n cpy i0 s0\n re i0 s0\n cpy s0 o0");
  EXPECT_THAT(text, HasSubstr("counts i[0] of rank 0 more than once"));
  EXPECT_THAT(text,
              HasSubstr("x.xml:5: rank 0 tb 0 step 1 (re): s[0] = s[0] + i[0] (added the second copy)"));
}

TEST(Verify, SaysWhatIsUninitialised) {
  EXPECT_THAT(judged(Verdict::wrong_result, "allreduce 1\n gpu"), HasSubstr("is uninitialised"));
  EXPECT_THAT(judged(Verdict::wrong_result, "allreduce 1\n gpu\n tb -1 -1\n re i0 o0"),
              HasSubstr("read a chunk that nothing had written"));
}

TEST(Verify, SaysWhatDoesNotBelong) {
  EXPECT_THAT(judged(Verdict::wrong_result, "allreduce 2\n gpu\n tb -1 -1\n cpy i0 o1\n cpy i1 o0"),
              HasSubstr("is missing i[0] of rank 0, and wrongly holds i[1] of rank 0"));
}

TEST(Verify, IsNotFooledByDoublingUntilTheFingerprintWraps) {
  std::string steps = "allreduce 1\n gpu s=1\n tb -1 -1\n cpy i0 s0";
  for (int i = 0; i < 130; ++i) steps += "\n re s0 s0";
  EXPECT_THAT(judged(Verdict::wrong_result, steps + "\n cpy i0 o0\n re s0 o0"), HasSubstr("more than once"));
}

TEST(Verify, ShowsBothEndsOfAnUnmatchedConnection) {
  EXPECT_THAT(judged(Verdict::unmatched, "broadcast 2\n gpu\n tb 1 -1\n s i0 x2\n gpu\n tb -1 0\n r o0"),
              HasSubstr("carries 2 chunks in message 0, but its receive takes 1\n  x.xml:4: rank 0 tb 0 step "
                        "0 (s): send i[0..2] to rank 1\n  x.xml:7:"));
  EXPECT_THAT(judged(Verdict::unmatched, "broadcast 1\n gpu\n tb 1 -1\n s i0\n gpu\n tb -1 0 1\n r o0"),
              HasSubstr("has 1 send but 0 receives"));
}

TEST(Verify, RefusesBadStructure) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"allgather 3\n gpu\n gpu", "does not divide into the 2 blocks"},
      {"reduce 1 root=2\n gpu\n gpu", "root=\"2\" is no rank"},
      {"allreduce 1\n gpu\n tb 0 -1", "send=\"0\" of rank 0 tb 0 is no other rank"},
      {"allreduce 1\n gpu\n tb -1 -1 4", "chan=\"4\""},
      {"allreduce 1\n gpu\n tb -1 -1\n s i0", "needs a peer"},
      {"allreduce 2\n gpu\n tb -1 -1\n cpy i1 o0 x2", R"(srcoff="1" with cnt="2", but i has 2 chunks)"},
      {"allreduce 2\n gpu\n tb -1 -1\n cpy i0 s0", "but s has 0 chunks"},
      {"allreduce 3 inplace=1\n gpu\n tb -1 -1\n cpy i0 o1 x2", "partly overlap"},
      {"allreduce 1\n gpu\n tb -1 -1\n cpy i0 o0\n tb -1 -1\n nop @0.0", "hasdep=\"0\""},
      {"allreduce 1\n gpu\n tb 1 -1\n s i0\n tb 1 -1\n s i0\n gpu", "which tb 0 on line 3 uses too"},
  };
  for (const auto& [text, complaint] : cases)
    EXPECT_THAT(judged(Verdict::malformed, text), HasSubstr(complaint));
}

TEST(Verify, IgnoresOperandsThatAStepDoesNotUse) {
  judged(Verdict::ok, "broadcast 1\n gpu\n tb 1 -1\n s i0 s99\n cpy i0 o0\n gpu\n tb -1 0\n r s-7 o0");
}

TEST(Verify, LeavesACustomCollectiveUnchecked) {
  EXPECT_THAT(judged(Verdict::unchecked, "custom 1\n gpu"), HasSubstr("--as"));
}

TEST(Verify, InfersRoots) {
  for (const char* name : {"broadcast/binomial", "reduce/binomial", "gather/binomial", "scatter/binomial"}) {
    for (const Placement placement : kPlacements) {
      Schedule schedule = built_in(name, 5, placement, 3).schedule;
      schedule.root.reset();
      const Report report = verify(schedule);
      EXPECT_EQ(report.verdict, Verdict::ok) << name;
      EXPECT_EQ(report.root, 3) << name;
    }
  }
}

TEST(Verify, FindsTheBufferingNeeded) {
  const std::string lane = "\n s i0\n s i1\n s i2\n rrc i0 o0\n rrc i1 o1\n rrc i2 o2";
  EXPECT_EQ(verify(sketch("allreduce 3\n gpu\n tb 1 1" + lane + "\n gpu\n tb 0 0" + lane)).summary.buffering,
            3);
}

TEST(Verify, WarnsOfAnOverwrittenInput) {
  EXPECT_THAT(
      judged(Verdict::ok,
             "allreduce 1\n gpu\n tb 1 1\n s i0\n rrc i0\n cpy i0 o0\n gpu\n tb 0 0\n s i0\n rrc i0 o0"),
      HasSubstr("x.xml:5: warning: the schedule is out of place, yet overwrites its input"));
}

TEST(Verify, WarnsWhereRanksAddInDifferentOrders) {
  const Report report =
      from_source(
          "algorithm allreduce { round { for a in world { for b in world { reduce 0 from a into b } } } }",
          {.ranks = 3})
          .report;
  EXPECT_FALSE(report.summary.same_bits);
  EXPECT_THAT(text_of(report), HasSubstr("in different orders"));
}

}  // namespace
}  // namespace collc::test
