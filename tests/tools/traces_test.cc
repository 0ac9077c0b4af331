// Other tools' traces, whole and damaged.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <random>

#include "sim/trace/chakra.h"
#include "sim/workload/builder.h"
#include "tests/support/corpus.h"
#include "tests/support/process.h"

namespace collc::test {
namespace {

using ::testing::HasSubstr;

class Traces : public InDirectory {
 protected:
  Traces() { std::filesystem::copy(COLLC_SOURCE_DIR "/tests/fuzz/traces", path("")); }

  /// Two ranks compute for 1 ms, and then make allreduces of 4 MB on two groups, in turn.
  void write_chakra_traces(bool rank_1_swaps_them = false) const {
    WorkloadBuilder builder(2);
    const std::array groups{builder.add_group("a", {0, 1}), builder.add_group("b", {0, 1})};
    for (int rank = 0; rank < 2; ++rank) {
      int last = builder.add(rank, {}, 1e-3, "<forward>");
      for (int turn = 0; turn < 2; ++turn) {
        last = builder.add(rank, std::array{last});
        builder.join(last, {{CollectiveKind::allreduce},
                            groups[rank == 1 && rank_1_swaps_them ? 1 - turn : turn],
                            4'000'000});
      }
    }
    write_chakra(builder.workload(), path("w"));
  }

  Outcome simulate(std::string_view arguments) const {
    return run(fmt::format("collsim workload {} --latency 0us --bandwidth 1GB/s", arguments), 20);
  }
  double milliseconds_of(const std::string& arguments) const {
    return simulate(arguments + " --json").json()["time_us"].get<double>() / 1000;
  }
};

TEST_F(Traces, OfChakraAreReadPlainOrGzippedByAnyOfTheirNames) {
  write_chakra_traces();
  EXPECT_NEAR(milliseconds_of("w"), 9, 0.01);
  run("gzip w.0.et && gzip < w.1.et > packed && mv packed w.1.et && mv w.json groups.json");
  for (const char* name : {"w", "w.1.et", "."})
    EXPECT_NEAR(milliseconds_of(fmt::format("{} --groups groups.json", name)), 9, 0.01) << name;
  EXPECT_NEAR(milliseconds_of("w --groups groups.json --element-bytes 2"), 17, 0.01);
  EXPECT_THAT(simulate("w"), ExitsSaying(2, "nothing says which ranks the group \"1\" has"));
}

TEST_F(Traces, ThatLackARankSayWhatIsAssumed) {
  write_chakra_traces();
  std::filesystem::remove(path("w.1.et"));
  EXPECT_THAT(simulate("w"), ExitsSaying(0, "assumed: ranks with no trace do as rank 0 does"));
  EXPECT_THAT(simulate("w --missing-ranks ready"), ExitsSaying(0, "are ready for each call at once"));
  EXPECT_NEAR(milliseconds_of("w --slow 1:3"), 11, 0.01);
}

TEST_F(Traces, WhoseRanksWaitForEachOtherCannotFinish) {
  write_chakra_traces(true);
  const Outcome outcome = simulate("w");
  EXPECT_THAT(outcome, ExitsSaying(1, "the workload cannot finish"));
  EXPECT_THAT(outcome.err, HasSubstr("but rank 1 still waits in"));
}

TEST_F(Traces, OfPyTorchKeepWhatOverlaps) {
  // The allreduce of 4 MB follows one kernel of 2 ms, and hides another.
  EXPECT_NEAR(milliseconds_of("nccl.json"), 6, 0.1);
  run("gzip nccl.json");
  EXPECT_NEAR(milliseconds_of("nccl.json.gz --ranks 4"), 8, 0.1);
  EXPECT_NEAR(milliseconds_of("gloo.json"), 7, 0.1);
}

TEST_F(Traces, ABlockingCallIsNotHiddenBehindItsOwnIssue) {
  run(R"(sed -i 's/"ts": 2000, "dur": 10}/"ts": 2000, "dur": 3000}/; s/"ts": 2020, "dur": 9000/"ts": 5020, "dur": 6000/' gloo.json)");
  EXPECT_NEAR(milliseconds_of("gloo.json"), 10, 0.1);
}

TEST_F(Traces, SayWhatTheyLackWhereItMatters) {
  run(R"(sed 's/Input Dims/Other/' gloo.json > bare.json; mkdir two; cp gloo.json two
sed 's/"rank": 0/"rank": 1/; s/1000, 1000/5, 5/' gloo.json > two/other.json)");
  EXPECT_THAT(simulate("bare.json").err, HasSubstr("warning: the workload has no calls"));
  EXPECT_THAT(simulate("two"),
              ExitsSaying(1, "assumed: a call whose group is not in the trace has all ranks"));
}

TEST_F(Traces, ThatAreCutOffOrDamagedGetAnErrorAndNoCrash) {
  write_chakra_traces();
  run("gzip -k nccl.json");
  std::mt19937 random(1);
  for (const std::string name : {"w.0.et", "nccl.json", "nccl.json.gz"}) {
    const std::string whole = read(name);
    write(name, whole.substr(0, whole.size() - 20));
    EXPECT_THAT(simulate(name), ExitsSaying(2, "cut off")) << name;
    for (int turn = 0; turn < 30; ++turn) {
      std::string damaged = whole;
      damaged[random() % whole.size()] = static_cast<char>(random());
      write(name, damaged);
      EXPECT_THAT(simulate(name), ::testing::AnyOf(Exits(0), Exits(1), ExitsSaying(2, name)));
    }
  }
}

TEST_F(Traces, ThatAreOversizedAreRefusedAtOnce) {
  run("truncate -s 5G big.0.et; (echo '{'; head -c 40M /dev/zero | tr '\\0' ' ') | gzip -1 > air.json.gz");
  EXPECT_THAT(simulate("big"), ExitsSaying(2, "larger than the 4 GiB"));
  EXPECT_THAT(simulate("air.json.gz"), ExitsSaying(2, "longer than 16 MiB"));
  write("long.0.et", "\xff\xff\xff\xff\x0f");
  EXPECT_THAT(simulate("long"), ExitsSaying(2, "long.0.et: error: at byte 0"));
  write("deep.json", std::string(100'000, '['));
  EXPECT_THAT(simulate("deep.json"), ExitsSaying(2, "nests deeper"));
}

TEST_F(Traces, AreNeverOverwritten) {
  EXPECT_THAT(simulate("nccl.json --trace nccl.json"), Exits(2));
  EXPECT_THAT(read("nccl.json"), HasSubstr("distributedInfo"));
}

TEST_F(Traces, OfOtherPeopleRun) {
  if (!std::filesystem::exists(beside_corpus("traces")))
    GTEST_SKIP() << "there is no traces/ beside the folder COLLC_CORPUS";
  const nlohmann::json stage =
      run("collsim workload $COLLC_CORPUS/../traces/stage/w --network dgx-a100 --json").json();
  EXPECT_EQ(stage["ranks"], 8);
  EXPECT_GT(stage["exposed_us"], 0);
  EXPECT_THAT(stage["assumptions"].dump(), HasSubstr("--tflops"));
  const nlohmann::json torch =
      run("collsim workload $COLLC_CORPUS/../traces/nccl_data.json.gz --network dgx-a100 --json").json();
  EXPECT_NEAR(torch["time_us"].get<double>() / torch["recorded_us"].get<double>(), 1, 0.05);
}

}  // namespace
}  // namespace collc::test
