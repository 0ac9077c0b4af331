#include "compiler/mscclpp/verify_plan.h"

#include "compiler/mscclpp/plan_file.h"
#include "tests/support/plans.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

/// The verdict, and then the findings.
std::string judgement_of(const nlohmann::json& plan) {
  try {
    const Report report = verify(mscclpp::parse_plan({"p.json", plan.dump(1)}));
    return fmt::format("{}\n{}", name_of(report.verdict), text_of(report));
  } catch (const MalformedError& error) {
    return fmt::format("malformed\n{}", error.what());
  }
}

std::string judged(const std::string& both, const nlohmann::json& settings = nlohmann::json::object()) {
  return judgement_of(sketch_plan({both}, settings));
}

auto Is(const char* verdict, const char* text = "") { return AllOf(StartsWith(verdict), HasSubstr(text)); }

const std::string kMeet = "signal 0; wait 0; nop; ";
const std::string kPart = "; nop; signal 0; wait 0";
const std::string kSum = "rres i{a},Ri{a} > i{a},Ri{a}";
const nlohmann::json kGather{{"collective", "allgather"}};
const nlohmann::json kPackets{
    {"collective", "allgather"}, {"protocol", "LL"}, {"use_double_scratch_buffer", true}};

TEST(Plans, NeedASyncOnEachSideOfASignal) {
  EXPECT_EQ(judged(kMeet + kSum + kPart), "ok\n");
  EXPECT_THAT(judged(kMeet + kSum + "; signal 0; wait 0"), Is("race", "may have ended the launch"));
  EXPECT_THAT(judged("signal 0; wait 0; " + kSum + kPart), Is("race", "may not have begun the launch"));
  EXPECT_THAT(judged("rre i0+2,Ri0+2 > i0+2"),
              Is("race", "GPU 1 tb 0 op 0 (rre): i[0..2] = i[0..2] + i[0..2] of GPU 0"));
}

TEST(Plans, NeedASyncWhereOtherThreadsTouchTheSameBytes) {
  EXPECT_EQ(judged(kMeet + "copy o{a} > s0; put s0 > Ro{a}" + kPart, kGather), "ok\n");
  const std::string shifted = "copy i0+2 > s0+2; rres s1,Ri1 > i1,Ri1";
  EXPECT_THAT(judgement_of(sketch_plan({kMeet + kSum + kPart, kMeet + shifted + kPart})), Is("race"));
  EXPECT_THAT(judged("copy i0+2 > s0+2; copy s1 > s2"), Is("race", "put a nop between them"));
}

TEST(Plans, BlocksMeetAtBarriersAndSemaphores) {
  const auto with = [](const std::string& give, const std::string& take) {
    return judged("copy o{a} > s0; " + give + " | " + take + "; " + kMeet + "put s0 > Ro{a}" + kPart,
                  kGather);
  };
  EXPECT_EQ(with("barrier 0 2", "barrier 0 2"), "ok\n");
  EXPECT_EQ(with("nop; sem_release 0", "sem_acquire 0"), "ok\n");
  EXPECT_THAT(with("sem_release 0", "sem_acquire 0"), Is("race", "between blocks"));
  EXPECT_THAT(with("barrier 0 2", "barrier 1 2"), Is("deadlock", "more blocks than come to that barrier"));
  EXPECT_THAT(with("nop; sem_release 0", "sem_acquire 1"), Is("deadlock", "the 0 releases"));
  EXPECT_THAT(judged("barrier 0 2 | barrier 0 2 | barrier 0 2"),
              Is("malformed", "more blocks than it counts"));
}

TEST(Plans, ADeadlockNamesItsCycle) {
  EXPECT_THAT(judged("wait 0; signal 0"), AllOf(Is("deadlock", "4 operations wait for each other"),
                                                HasSubstr("GPU 1 tb 0 op 0 (wait) waits for the signal of")));
  EXPECT_THAT(judged("signal 0; wait 1"), Is("deadlock", "one more than the 0 signals"));
  EXPECT_THAT(judged("pws o{a} > Ro{a}; wait 0", kGather),
              Is("deadlock", "sends no signal on a memory channel"));
  EXPECT_THAT(judged("ppkt o{a} > Rs0; upkt s1 > o{b}", kPackets),
              Is("deadlock", "packets in s[1], which nothing writes"));
}

TEST(Plans, SignalsOnlyCount) {
  const auto halves = [](const char* second) {
    return judged(fmt::format("{0}put o{{a}} > Ro{{a}} 0/2; nop; signal 0; wait 0 | signal {1}; wait {1}; "
                              "nop; put o{{a}} > Ro{{a}} 1/2; nop; signal {1}; wait {1}",
                              kMeet, second),
                  kGather);
  };
  EXPECT_EQ(halves("1"), "ok\n");
  // Any signal shows that the peer has begun, and all of them that it is done.
  EXPECT_THAT(halves("0"), Is("ok", "No order that was tried hangs"));
  const auto staged = [](const char* slice) {
    return fmt::format(
        "signal 1; wait 1; nop; put o{{a}} > Rs0 {0}; nop; signal 0; wait 0; nop; copy s0 > o{{b}} {0}",
        slice);
  };
  EXPECT_THAT(judged(staged("0/2") + " | " + staged("1/2"), kGather), Is("race", "either of these may take"));
  // Two blocks signal in any order, and one waits for both.
  const std::string half = "barrier 0 2; put o{a} > Ro{a} ";
  EXPECT_EQ(judged("signal 1; wait 1; " + half + "0/2; nop; signal 0; wait 0; wait 0 | " + half +
                       "1/2; nop; signal 0",
                   kGather),
            "ok\n");
  EXPECT_THAT(judged(kMeet + kSum + kPart + "; signal 0"),
              Is("race", "the waits of later launches end early"));
}

TEST(Plans, AWaitMayTakeTheSignalThatAnotherNeeds) {
  EXPECT_THAT(judgement_of(sketch_plan({"wait 0; signal 1 | nop; nop; wait 0", "signal 0; wait 1; signal 0"},
                                       {{"collective", "test"}})),
              Is("deadlock", "takes the earlier signal"));
}

TEST(Plans, APortUsesItsSourceUntilAFlush) {
  const auto with = [](const std::string& sending) {
    return judged(kMeet + "copy o{a} > s0; nop; " + sending + "; wait port 0; nop; copy o{b} > s0", kGather);
  };
  EXPECT_EQ(with("pwsf s0 > Ro{a} port 0"), "ok\n");
  EXPECT_THAT(with("pws s0 > Ro{a} port 0"), Is("race", "use pwsf"));
  EXPECT_THAT(with("pws s0 > Ro{a} port 0; flush port 0"), Is("race", "flushes nothing"));
  EXPECT_THAT(judged(kMeet + "pws o{a} > Ro{a} port 0; wait port 0", kGather),
              Is("race", "even after the kernel has ended"));
  EXPECT_THAT(judged(kMeet + "put o{a} > Ro{a} port 1; pwsf s0 > Rs1 port 0; wait port 0", kGather),
              Is("race"));
  EXPECT_EQ(judged(kMeet + "put o{a} > Ro{a} port 0; pwsf s0 > Rs1 port 0; wait port 0", kGather), "ok\n");
}

TEST(Plans, AFastGpuIsALaunchAhead) {
  const std::string swap = "ppkt o{a} > Rs0; upkt s0 > o{b}";
  EXPECT_EQ(judged(swap, kPackets), "ok\n");
  EXPECT_THAT(judged(swap, {{"collective", "allgather"}, {"protocol", "LL"}}),
              Is("race", "(ppkt) of launch 2"));
  nlohmann::json broadcast = kPackets;
  broadcast["collective"] = "broadcast";
  EXPECT_THAT(judgement_of(sketch_plan({"ppkt i0+2 > Rs0+2", "upkt s0+2 > o0+2"}, broadcast)),
              Is("race", "of launch 3"));
  EXPECT_THAT(judged(kMeet + "put o{a} > Rs0" + kPart + "; nop; copy s0 > o{b}", kPackets),
              Is("wrong-result", "with the second half of the scratch"));
}

TEST(Plans, RelaxedSignalsGetAFindingOfTheirOwn) {
  const std::string text =
      judged("rlxsignal 0; rlxwait 0; nop; glres Gi{a} > Gi{a} switch; nop; rlxsignal 0; rlxwait 0");
  EXPECT_THAT(text, AllOf(Is("ok", "warning: only relaxed signals order"), HasSubstr("after launch 1")));
  EXPECT_EQ(judged("rlxsignal 1; rlxwait 1; " + kMeet + kSum + kPart), "ok\n");
}

TEST(Plans, AWrongResultIsExplained) {
  EXPECT_THAT(judged("put i{a} > Ri{a}"), Is("wrong-result", "o[0] of GPU 0 is missing i[0] of rank 1"));
  EXPECT_THAT(judged(kMeet + "rres i{a},Ri{a},Ri{a} > i{a},Ri{a}" + kPart),
              Is("wrong-result", "more than once"));
  EXPECT_THAT(judged(kMeet + kSum + " 0/2" + kPart), Is("wrong-result", "o[0 + 1/2] of GPU 0"));
  EXPECT_THAT(judged("ppkt o{a} > Rs0; upkt s0 > s4; nop; copy s0 > o{b}", kPackets),
              Is("wrong-result", "uninitialised"));
  EXPECT_THAT(judged(kMeet + kSum + kPart, {{"collective", "sendrecv"}}), Is("unchecked"));
}

TEST(Plans, FollowTheExecutorsFaults) {
  EXPECT_EQ(judged(kMeet + "get Ro{b} > o{b}" + kPart, kGather), "ok\n");
  EXPECT_THAT(judged("copy o{a} > s2; nop; " + kMeet + "get Rs2 > s3" + kPart + "; copy s3 > o{b}", kGather),
              AllOf(Not(StartsWith("ok")), HasSubstr("the executor swaps")));
  EXPECT_THAT(judged(kMeet + "put s0,o{a} > Rs2,Ro{a}" + kPart, kGather),
              Is("wrong-result", "reads all from the first one's"));
}

TEST(Plans, AreJudgedAtEverySizeThatDiffers) {
  const std::string rounds =
      kMeet + "pipeline 1048576; put o{a} > Rs0; nop; signal 1; wait 1; nop; copy s0 > o{b}";
  EXPECT_EQ(judged(rounds, kGather), "ok\n");
  nlohmann::json reusing{{"collective", "allgather"}, {"reuse_resources", true}};
  EXPECT_EQ(judged(rounds, reusing), "ok\n");
  const std::string unpaced =
      kMeet +
      "pipeline 1048576; put o{a} > Rs0; nop; signal 1 | pipeline 1048576; wait 1; nop; copy s0 > o{b}";
  EXPECT_THAT(judged(unpaced, reusing), Is("race", "at sizes above 32 MiB"));
  reusing["max_message_size"] = 32 << 20;
  EXPECT_EQ(judged(unpaced, reusing), "ok\n");
  EXPECT_THAT(judged(kMeet + "put o{a} > Ro{a}; nop; signal 1; pipeline 1024; wait 1", kGather),
              Is("deadlock", "in round 2"));
  // Halves of two chunks are the quarters' pairs only where all slices are equal.
  EXPECT_THAT(judged("copy i0+2 > s0+2 0/4; nop; copy s0 > s2 0/2 | copy i0+2 > s0+2 1/4; nop; copy s0 > s2 "
                     "1/2 | copy i0+2 > s0+2 2/4; nop; copy s1 > s3 0/2 | "
                     "copy i0+2 > s0+2 3/4; nop; copy s1 > s3 1/2",
                     {{"collective", "test"}}),
              Is("race", "where slices are unequal"));
}

TEST(Plans, KeepToTheExecutorsLimits) {
  const auto repeated = [](const std::string& part, int times) {
    std::string text;
    while (times-- > 0) text += part;
    return text;
  };
  EXPECT_THAT(judged(repeated("nop; ", 64) + "nop"), Is("malformed", "the limit is 64"));
  EXPECT_THAT(judged("nop; pipeline 16" + repeated("; nop", 63)), Is("malformed", "65 operations"));
  EXPECT_THAT(judged("signal" + repeated(" 0", 9)),
              Is("malformed", "channel_ids has 9 items, and the limit is 8"));
  EXPECT_THAT(judged("re " + repeated("i0,", 10) + "i0 > i0"), Is("malformed", "src_buff has 11 items"));
  EXPECT_THAT(judged("sem_release" + repeated(" 0", 17)), Is("malformed", "semaphore_ids has 17"));
  EXPECT_THAT(judged("barrier 16 1"), Is("malformed", "barrier_id is 16"));
  EXPECT_THAT(judged("pipeline 16; pipeline 16"), Is("malformed", "cannot nest"));
  EXPECT_THAT(judged("nop", {{"num_threads_per_block", 2048}}), Is("malformed", "from 1 to 1,024"));
  EXPECT_THAT(judged("copy i1+2 > s0+2"), Is("malformed", "beyond its buffer"));
  EXPECT_THAT(judged("cpkt i0 > s2"), Is("malformed", "as the protocol is not LL"));
  EXPECT_THAT(judged("nop", {{"min_message_size", 100}, {"max_message_size", 90}}),
              Is("malformed", "no size from 100 to 90"));
  EXPECT_THAT(judged(repeated("nop | ", 108) + "nop"), HasSubstr("All must run at once"));
  nlohmann::json plan = sketch_plan({"nop"});
  plan["gpus"][1]["threadblocks"][0]["channels"][0]["channel_ids"] = std::vector(17, 0);
  EXPECT_THAT(judgement_of(plan), Is("malformed", "limit of 16 channels"));
  plan = sketch_plan({"nop"});
  plan["gpus"][1]["channels"].erase(4);
  plan["gpus"][1]["threadblocks"][0]["channels"].erase(2);
  EXPECT_THAT(judgement_of(plan), Is("malformed", "which just those must list"));
}

TEST(Plans, BadFilesNameTheLineTheValueAndTheCause) {
  const auto error_for = [](const std::string& text) {
    return error_of([&] { mscclpp::parse_plan({"p.json", text}); });
  };
  EXPECT_THAT(error_for("{\n\"gpus\": [\n{\"id\": 0,,"), StartsWith("p.json:3: error: it is not JSON"));
  EXPECT_THAT(error_for("[]"), HasSubstr("the plan is a list, which is not an object"));
  EXPECT_THAT(error_for(std::string(1'000'000, '[')), HasSubstr("nests deeper"));
  EXPECT_THAT(
      judged("Copy i0 > s0"),
      Is("malformed", R"(name is "Copy", which is not one that the executor knows; did you mean "copy"?)"));
  nlohmann::json plan = sketch_plan({"nop"});
  plan["gpus"][1]["id"] = 0;
  EXPECT_THAT(judgement_of(plan), Is("malformed", "the executor needs its position, 1"));
  plan = sketch_plan({"pipeline 16; copy i0 > s0 0/4096"});
  for (nlohmann::json& gpu : plan["gpus"]) gpu["input_chunks"] = gpu["output_chunks"] = 1 << 20;
  EXPECT_THAT(judgement_of(plan), Is("malformed", "more than the limit of"));
}

}  // namespace
}  // namespace collc::test
