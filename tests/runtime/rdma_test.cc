// What we ask of UCX where it has more than TCP. Its own shared memory stands for the device.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/process.h"

namespace collc::test {
namespace {

class Rdma : public InDirectory {
 protected:
  /// Of one rank.
  nlohmann::json counts_of(const std::string& arguments, const std::string& variables = "",
                           int ranks = 2) const {
    const Outcome outcome = run(fmt::format(
        R"sh(mpirun -n {} env {} LD_PRELOAD="$(ldd $BUILD/bin/collrun | awk '/libasan/ {{print $3}}') $BUILD/tests/libcounting_ucx.so" )sh"
        "collrun {} >out && grep -m1 registered out",
        ranks, variables, arguments));
    EXPECT_THAT(outcome, Exits(0));
    return outcome.json();
  }
};

TEST_F(Rdma, ABufferIsRegisteredOnceAndWhole) {
  constexpr std::int64_t kBytes = 4 * std::int64_t{8'388'613};  // so that slices share pages
  const std::string call =
      fmt::format("allreduce/ring --transport am --in-place --size {} -n 3 -w 0", kBytes);
  const std::int64_t registered = counts_of(call)["registered"];
  EXPECT_GE(registered, kBytes);
  EXPECT_LE(registered, kBytes + (4 << 20));
  EXPECT_GT(counts_of(call, "STAND_IN_REFUSES_MAPS=1")["registered"], 10 * kBytes);
}

TEST_F(Rdma, OnlyTheFeaturesOfTheTransportAreAskedFor) {
  for (const std::string transport : {"am", "tag", "rma"}) {
    const nlohmann::json counts = counts_of("allreduce --size 8 --transport " + transport, "", 3);
    EXPECT_EQ(counts["tag"], transport == "tag" ? 1 : 0);
    EXPECT_EQ(counts["rma"], transport == "rma" ? 1 : 0);
    EXPECT_EQ(counts["endpoints"], 2);
  }
}

TEST_F(Rdma, SeveralChunksArePackedAndNotGathered) {
  const std::string call = "allgather/recursive_doubling --transport am --size 16M -n 1 -w 0";
  EXPECT_EQ(counts_of(call, "", 4)["gather_lists"], 0);
  EXPECT_EQ(counts_of(call, "UCX_TLS=tcp", 4)["gather_lists"], 0);
}

TEST_F(Rdma, ErrorHandlingGivesWayToRendezvous) {
  const std::string call = "allreduce --size 4M --transport am -n 1 -w 0";
  EXPECT_EQ(counts_of(call, "STAND_IN_DEVICE=rc_verbs/mlx4_0:1")["handles_errors"], 1);
  EXPECT_EQ(counts_of(call, "STAND_IN_DEVICE=srd/efa0:1")["handles_errors"], 0);
  counts_of("info --transport am", "STAND_IN_DEVICE=srd/efa0:1");
  EXPECT_THAT(read("out"), ::testing::HasSubstr("error handling is off"));
}

TEST_F(Rdma, SettingsInAFileCountAsThoseOfTheEnvironment) {
  write("ucx.conf", "UCX_TLS=tcp\nUCX_RNDV_THRESH=1024\n");
  const Outcome info = run("unset UCX_TLS; UCX_CONFIG_DIR=$PWD mpirun -n 2 collrun info");
  for (const char* cost : {"TCP copies", "UCX_RNDV_THRESH adds"}) EXPECT_THAT(info, ExitsSaying(0, cost));
}

TEST_F(Rdma, RegistrationsAreDroppedWithTheirPages) {
  for (const char* test : {"NoRegistration*", "UcxHears*"})
    EXPECT_THAT(run(fmt::format("mpirun -n 1 rank_tests --gtest_filter='MemoryEvents.{}'", test)), Exits(0));
}

TEST_F(Rdma, InfoSaysWhatSettingsCost) {
  EXPECT_EQ(run("mpirun -n 1 collrun info --json").json()["costs"].size(), 0);
  const Outcome info = run("UCX_TLS=tcp UCX_RNDV_THRESH=1024 mpirun -n 2 collrun info --transport tag");
  for (const char* cost : {"talk through UCX", "TCP copies", "UCX_RNDV_THRESH adds", "EFA"})
    EXPECT_THAT(info, ExitsSaying(0, cost));
}

}  // namespace
}  // namespace collc::test
