// Starts the tests of device memory: on the stand-in for CUDA's driver, or with COLLC_TEST_GPU=1 on the real
// one.
#include <fmt/core.h>

#include <csignal>

#include "compiler/schedule/collective.h"
#include "runtime/device/cuda/ptx.h"
#include "tests/support/process.h"

namespace collc::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

constexpr std::string_view kStandIn = "export LD_LIBRARY_PATH=$BUILD/tests/cuda:$LD_LIBRARY_PATH\n";

std::string with_driver(std::string_view command) {
  return fmt::format("{}{}", std::getenv("COLLC_TEST_GPU") != nullptr ? "" : kStandIn, command);
}

std::string with_stand_in(std::string_view command) {
  return fmt::format("{}STAND_IN_REPORT=1 {}", kStandIn, command);
}

using Devices = InDirectory;
using DevicesOnHosts = OnCluster;

TEST_F(Devices, PassTheirTestsOnOneHost) {
  EXPECT_THAT(run(with_driver("mpirun -n 3 rank_tests --gtest_filter='OnDevice.*:InStreamOrder.*'")),
              Exits(0));
}

TEST_F(DevicesOnHosts, PassTheirTests) {
  EXPECT_THAT(run(with_driver("cluster 2 2 -x LD_LIBRARY_PATH rank_tests "
                              "--gtest_filter='OnDevice.*:InStreamOrder.*:-*Kernels*'")),
              Exits(0));
}

TEST_F(Devices, EveryCollectiveIsRightAtTheseCounts) {
  for (const std::string_view collective : names_of_all_forms()) {
    EXPECT_THAT(
        run(with_driver(fmt::format("for count in 0 1 7 10556587; do\n"
                                    "  mpirun -n 2 collrun {} --memory cuda --count $count -n 1 -w 0\n"
                                    "done",
                                    collective))),
        Exits(0));
  }
}

TEST_F(Devices, LargeCallsAreStagedIfOneRankHasHostMemory) {
  const Outcome outcome =
      run(with_stand_in("mpirun -n 1 collrun allreduce --memory cuda --count 10556587 -n 1 -w 0 : -n 1 "
                        "collrun allreduce --count 10556587 -n 1 -w 0"));
  EXPECT_THAT(outcome, ExitsSaying(0, "stand-in: 0 kernels"));
}

TEST_F(Devices, LargeCallsUseKernelsUnlessIpcFails) {
  const std::string command = "mpirun -n 2 collrun allreduce --memory cuda --size 4M -n 1 -w 0";
  EXPECT_THAT(run(with_stand_in(command)).err, ContainsRegex("stand-in: [1-9][0-9]* kernels"));
  for (const char* function : {"cuIpcGetMemHandle", "cuIpcOpenMemHandle_v2", "cuModuleLoadData"}) {
    EXPECT_THAT(run(with_stand_in(fmt::format("STAND_IN_FAILS={} {}", function, command))),
                ExitsSaying(0, "stand-in: 0 kernels"));
  }
}

TEST_F(Devices, AFailureOfTheDriverEndsTheRunWithItsCause) {
  EXPECT_THAT(run(with_stand_in(
                  "STAND_IN_FAILS=cuMemHostAlloc mpirun -n 2 collrun allreduce --memory cuda --size 1K")),
              ExitsSaying(3, "CUDA could not pin 1 MiB of host memory"));
  EXPECT_THAT(run(with_stand_in("mpirun -n 2 collrun allreduce --memory cuda --vs-mpi")),
              ExitsSaying(2, "--vs-mpi"));
}

TEST_F(Devices, WithoutADriverCollrunSaysSo) {
  if (run("ldconfig -p | grep libcuda.so.1").code == 0 || std::getenv("COLLC_TEST_GPU") != nullptr)
    GTEST_SKIP() << "this machine has a driver";
  EXPECT_THAT(run("mpirun -n 2 collrun allreduce --memory cuda"), ExitsSaying(2, "there is no CUDA driver"));
}

TEST_F(Devices, TheDropInAgreesWithMpiOnHostCopies) {
  const Outcome outcome = run(with_driver(fmt::format(
      "mpirun -n 3 --mca coll ^tuned,han {} dropin_tests --gtest_filter='OnDevice.*'", kPreload)));
  EXPECT_THAT(outcome, ExitsSaying(0, "handled by alltoall/"));
  EXPECT_THAT(outcome.err, ::testing::Not(HasSubstr("went to MPI")));
}

TEST_F(Devices, TheStandInIsStrict) {
  EXPECT_THAT(run(with_stand_in("mpirun -n 2 rank_tests --gtest_filter='StandInOnly.*'")), Exits(0));
  write("touch.cc",
        "extern \"C\" int cuInit(int), cuDevicePrimaryCtxRetain(void**, int), cuCtxPushCurrent_v2(void*), "
        "cuMemAlloc_v2(volatile char**, long);\n"
        "int main() { void* c; volatile char* p; cuInit(0); cuDevicePrimaryCtxRetain(&c, 0); "
        "cuCtxPushCurrent_v2(c); "
        "return cuMemAlloc_v2(&p, 1) ? 1 : *p; }");
  EXPECT_THAT(run(fmt::format("g++ {} touch.cc -L$BUILD/tests/cuda -lcuda\n{}", kSanitizerFlags,
                              with_stand_in("ASAN_OPTIONS=handle_segv=0 ./a.out"))),
              Exits(128 + SIGSEGV));
}

TEST_F(Devices, EveryKernelAssembles) {
  if (run("command -v ptxas").code != 0) GTEST_SKIP() << "there is no ptxas";
  std::string all;
  for (const cuda::KernelKind kind : cuda::KernelKind::all()) {
    const std::string ptx = cuda::ptx_of(kind);
    all += all.empty() ? ptx : ptx.substr(ptx.find(".visible"));
  }
  write("all.ptx", all);
  EXPECT_THAT(run("ptxas --gpu-name sm_80 all.ptx"), Exits(0));
}

}  // namespace
}  // namespace collc::test
