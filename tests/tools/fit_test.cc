// `collsim fit`, and the logs that it reads.
#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "tests/support/corpus.h"
#include "tests/support/process.h"

namespace collc::test {
namespace {

using ::testing::HasSubstr;

class Fit : public InDirectory {
 protected:
  static std::string rank_lines(int ranks) {
    std::string lines = "# nThread 1 nGpus 1 minBytes 8 maxBytes 8 step: 2(factor)\n# Using devices\n";
    for (int rank = 0; rank < ranks; ++rank)
      lines += fmt::format("#  Rank {:2} Group  0 Pid 7 on h{} device  {} [0x07] NVIDIA A100-SXM4-40GB\n",
                           rank, rank / 8, rank % 8);
    return lines;
  }

  /// What nccl-tests would print on a machine that is exactly that network.
  std::string log_of(const std::string& network, int ranks) {
    std::string log = rank_lines(ranks) + kHeader;
    for (std::int64_t bytes = 1 << 10; bytes <= 1 << 30; bytes *= 4) {
      const nlohmann::json timed =
          run(fmt::format(
                  "collsim allreduce --library nccl --network {} --ranks {} --size {} --no-data --json",
                  network, ranks, bytes))
              .json();
      const std::string half = fmt::format("{:.2f} {:.2f} {:.2f} 0", timed["time_us"].get<double>(),
                                           timed["algbw"].get<double>(), timed["busbw"].get<double>());
      log += fmt::format("{} {} float sum -1 {} {}\n", bytes, bytes / 4, half, half);
    }
    return log;
  }

  Outcome read_as_is(std::string_view log, std::string_view more = "") {
    write("x.log", log);
    return run(fmt::format("collsim fit x.log --network dgx-a100 --as-is --json {}", more));
  }

  static constexpr const char* kHeader =
      "#      size   count    type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong\n"
      "#       (B) (elements)                    (us) (GB/s) (GB/s)          (us) (GB/s) (GB/s)\n";
  static constexpr const char* kRow = "1048576 262144 float sum -1 61.5 17.05 29.84 0 60.0 17.48 30.58 0\n";
};

TEST_F(Fit, FindsAMachineAndCarriesOverToMoreRanks) {
  ASSERT_THAT(
      run("collsim network dgx-a100 --hosts 8 -o x.toml && sed -E 's/^launch = .*/launch = \"15us\"/; "
          "s/^network_efficiency = .*/network_efficiency = 0.6/' x.toml > true.toml"),
      Exits(0));
  for (const int ranks : {8, 16, 64}) write(fmt::format("{}.log", ranks), log_of("true.toml", ranks));
  const auto error_of = [&](std::string_view network) {
    return run(fmt::format("collsim fit 64.log --network {} --as-is --json", network)).json()["mean_error"];
  };
  ASSERT_THAT(run("collsim fit 8.log 16.log --network dgx-a100 -o fitted.toml --plot fit.svg"), Exits(0));
  EXPECT_GT(error_of("dgx-a100"), 0.15);
  EXPECT_LT(error_of("fitted.toml"), 0.04);
  EXPECT_THAT(read("fit.svg"), HasSubstr("allreduce on 16 ranks"));
}

TEST_F(Fit, ReadsEveryVersionOfTheTableAsPeopleSaveIt) {
  const std::string ranks = rank_lines(8);
  const std::string today = ranks + kHeader + kRow;
  for (const std::string& log :
       {today, "\ufeff" + boost::replace_all_copy(today, "\n", "\r\n"),
        boost::replace_all_copy(today, " ", "\u00a0"), boost::replace_all_copy(today, "\n", "\r"),
        "My run\n\n" + ranks + kHeader + "h0:7:7 [0] NCCL INFO Connected all rings\n\n" + kRow,
        "[1,0]<stdout>:" + boost::replace_all_copy(today, "\n", "\n[1,0]<stdout>:"),
        ranks + "# size count type redop time algbw busbw error time algbw busbw error\n"
                "1048576 262144 float sum 61.5 17.05 29.84 2e-07 6.0e+01 17.48 30.58 2e-07\n",
        ranks + "# bytes N type op time algbw busbw res time algbw busbw res\n"
                "1048576 262144 float sum 0.0615 17.05 29.84 N/A 0.060 17.48 30.58 N/A\n"}) {
    const Outcome outcome = read_as_is(log);
    ASSERT_THAT(outcome, Exits(0)) << log;
    const nlohmann::json found = outcome.json()["logs"][0];
    EXPECT_EQ(found["collective"], "allreduce") << log;
    EXPECT_EQ(found["ranks"], 8) << log;
    EXPECT_NEAR(found["rows"][0]["measured_us"], 60, 1e-9) << log;
  }
}

TEST_F(Fit, NamesWhatALogLacks) {
  EXPECT_THAT(read_as_is("hello\n"), ExitsSaying(2, "x.log: error: it has no table"));
  EXPECT_THAT(read_as_is(std::string(kHeader) + kRow), ExitsSaying(2, "give --ranks"));
  EXPECT_THAT(read_as_is(std::string(kHeader) + kRow, "--ranks 8"), Exits(0));
  EXPECT_THAT(read_as_is(rank_lines(8) + kHeader + "8192 256 float none 0 9 1 1 0 9 1 1 0\n"),
              ExitsSaying(2, "of gather or of scatter; --collective says which"));
  EXPECT_THAT(read_as_is(rank_lines(8) + kHeader + "8192 2048 float sum 9 9 1 1 0 9 1 1 0\n"),
              ExitsSaying(2, "x.log:13: error: the root is 9"));
}

TEST_F(Fit, TakesNoGroupsForOneJob) {
  const std::string ranks =
      "# Rank 0 Group 0 Pid 1 on a device 0 [0x07] A100\n# Rank 1 Group 1 Pid 2 on a device 1 [0x08] A100\n";
  EXPECT_THAT(read_as_is(ranks + kHeader + kRow), ExitsSaying(2, "NCCL_TESTS_SPLIT has divided"));
}

TEST_F(Fit, PredictsEachPublicLogFromTheOtherTwo) {
  const std::filesystem::path folder = beside_corpus("measurements");
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "there is no measurements/ beside COLLC_CORPUS";
  std::vector<std::string> logs;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".log") logs.push_back(entry.path());
  }
  ASSERT_EQ(logs.size(), 3);
  // The preset is fitted to all three, so the start is NCCL's own constants.
  ASSERT_THAT(run("sed '/^.gpu.$/,$d' " COLLC_SOURCE_DIR
                  "/compiler/topology/presets/with_gpus/dgx-a100.toml > x.toml"),
              Exits(0));
  for (int unseen = 0; unseen < 3; ++unseen) {
    const Outcome outcome =
        run(fmt::format("collsim fit {} {} --network x.toml -o f.toml >&2 && "
                        "collsim fit {} --network f.toml --as-is -b 256K -e 1G --json",
                        logs[(unseen + 1) % 3], logs[(unseen + 2) % 3], logs[unseen]));
    ASSERT_THAT(outcome, Exits(0));
    EXPECT_LT(outcome.json()["mean_error"], 0.12) << logs[unseen];
    EXPECT_LT(outcome.json()["worst_error"], 0.30) << logs[unseen];
  }
}

}  // namespace
}  // namespace collc::test
