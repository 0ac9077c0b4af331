// Starts the tests of ranks/ on each transport and layout.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "compiler/xml/xml_reader.h"
#include "tests/support/corpus.h"
#include "tests/support/process.h"

namespace collc::test {
namespace {

/// The one that measures memory runs apart, since AddressSanitizer must then hold few freed blocks back.
std::string link_tests(std::string_view launcher, std::string_view transport) {
  return fmt::format(
      "{0} env TRANSPORT={1} rank_tests --gtest_filter='Links.*:Mismatch.*'\n"
      "{0} env TRANSPORT={1} ASAN_OPTIONS=quarantine_size_mb=1 rank_tests "
      "--gtest_filter='Alone.AFastSender*'",
      launcher, transport);
}

class OneHost : public InDirectory, public ::testing::WithParamInterface<const char*> {};
class SeveralHosts : public OnCluster, public ::testing::WithParamInterface<const char*> {};

TEST_P(OneHost, PassesTheLinkTests) { EXPECT_THAT(run(link_tests("mpirun -n 3", GetParam())), Exits(0)); }

TEST_P(OneHost, OneTeamsFailureLeavesTheOthersConnected) {
  EXPECT_THAT(run(fmt::format("TRANSPORT={} UCX_KEEPALIVE_INTERVAL=0.1s mpirun -n 2 rank_tests "
                              "--gtest_filter='Alone.ATeamOutlives*'",
                              GetParam())),
              Exits(0));
}

TEST_P(SeveralHosts, PassTheLinkTestsOnTwoOfTwo) {
  EXPECT_THAT(run(link_tests("cluster 2 2", GetParam())), Exits(0));
}

TEST_P(SeveralHosts, PassTheLinkTestsOnFourOfOne) {
  EXPECT_THAT(run(link_tests("cluster 4 1", GetParam())), Exits(0));
}

TEST_P(SeveralHosts, OneTeamsFailureLeavesTheOthersConnected) {
  // Small socket buffers keep the failing team's sends from finishing.
  EXPECT_THAT(run(fmt::format("cluster 2 1 env TRANSPORT={} UCX_KEEPALIVE_INTERVAL=0.1s UCX_TCP_SNDBUF=16K "
                              "UCX_TCP_RCVBUF=64K rank_tests --gtest_filter='Alone.ATeamOutlives*'",
                              GetParam())),
              Exits(0));
}

const auto kName = [](const auto& tested) { return std::string(tested.param); };
INSTANTIATE_TEST_SUITE_P(Transport, OneHost, ::testing::Values("shm", "tag", "am", "rma"), kName);
INSTANTIATE_TEST_SUITE_P(Transport, SeveralHosts, ::testing::Values("shm", "tag", "am", "rma"), kName);

using Runtime = InDirectory;
using RuntimeOnHosts = OnCluster;

TEST_F(Runtime, RunsEveryAlgorithmOnTwoAndEightRanks) {
  for (const int ranks : {2, 8})
    EXPECT_THAT(run(fmt::format("mpirun -n {} rank_tests --gtest_filter='Links.*'", ranks)), Exits(0));
}

TEST_F(Runtime, RespectsUcxSettings) {
  EXPECT_THAT(run(link_tests("UCX_TLS=tcp UCX_RNDV_THRESH=1024 mpirun -n 3", "auto")), Exits(0));
  const Outcome info = run("UCX_TLS=tcp mpirun -n 2 collrun info --json");
  ASSERT_THAT(info, Exits(0));
  EXPECT_EQ(info.json()["ranks"][0]["peers"][0]["transport"], "am");
  EXPECT_EQ(info.json()["ranks"][0]["peers"][0]["ucx"], "tcp/lo");
  EXPECT_THAT(run("UCX_TLS=tcp mpirun -n 2 collrun allreduce/ring --transport shm"),
              ExitsSaying(2, "needs shared memory"));
}

TEST_F(Runtime, BoundsItsMemoryOnEightRanks) {
  for (const char* transport : {"shm", "am", "tag"}) {
    EXPECT_THAT(
        run(fmt::format("TRANSPORT={} mpirun -n 8 rank_tests --gtest_filter='Alone.Memory*'", transport)),
        Exits(0));
  }
}

TEST_F(Runtime, SleepsWhileItWaits) {
  for (const char* transport : {"shm", "am"}) {
    EXPECT_THAT(
        run(fmt::format("TRANSPORT={} mpirun -n 2 rank_tests --gtest_filter='Alone.AWaiting*'", transport)),
        Exits(0));
  }
}

TEST_F(Runtime, RunsEveryRightSampleOfUpToSixteenRanks) {
  std::set<int> sizes;
  for (const auto& [file, verdict] : corpus()) {
    if (verdict == "ok") sizes.insert(read_schedule(file).rank_count());
  }
  if (sizes.empty()) GTEST_SKIP() << kNoCorpus;
  sizes.erase(sizes.upper_bound(16), sizes.end());
  for (const int ranks : sizes)
    EXPECT_THAT(run(fmt::format("mpirun -n {} rank_tests --gtest_filter='Alone.RunsEvery*'", ranks)),
                Exits(0));
}

TEST_F(RuntimeOnHosts, SurvivesASoak) {
  EXPECT_THAT(run("cluster 2 2 rank_tests --gtest_filter='Alone.Soak'", 800), Exits(0));
}

TEST_F(RuntimeOnHosts, ShowsEachPeersTransport) {
  const Outcome outcome = run("cluster 2 2 collrun info");
  EXPECT_THAT(outcome, ExitsSaying(0, "to rank 1: shm; UCX transport/device: "));
  EXPECT_THAT(outcome, ExitsSaying(0, "to ranks 2 and 3: am; UCX transport/device: tcp/veth0"));
}

TEST_F(RuntimeOnHosts, TracesAllRanksWithArrowsThatRunForward) {
  ASSERT_THAT(run("cluster 2 2 collrun allreduce/ring --size 64K --in-place -n 1 --trace t.json"), Exits(0));
  std::set<int> ranks;
  std::map<int, double> sent_at;
  int arrows = 0;
  const nlohmann::json trace = nlohmann::json::parse(read("t.json"));
  for (const nlohmann::json& event : trace["traceEvents"]) {
    ranks.insert(event["pid"].get<int>());
    if (event["ph"] == "s") sent_at[event["id"]] = event["ts"];
    if (event["ph"] != "f") continue;
    ++arrows;
    EXPECT_GE(event["ts"].get<double>(), sent_at.at(event["id"]));
  }
  EXPECT_EQ(ranks.size(), 4);
  EXPECT_EQ(arrows, 4 * 6);
}

}  // namespace
}  // namespace collc::test
