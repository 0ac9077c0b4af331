// Starts the tests of calls/ on each transport and layout, and under the sanitizers.
#include <fmt/core.h>

#include "tests/support/process.h"

namespace collc::test {
namespace {

constexpr std::string_view kAll = "Losses.Another*:Losses.TheOthers*:Messages.*:Overlap.*:RandomPrograms.*";
constexpr std::string_view kWithAThread = "WithAThread.*:Messages.M*:RandomPrograms.*";

template <class Base>
class CoreTests : public Base {
 protected:
  /// Each run has a directory of its own, in which its ranks meet and signal each other.
  Outcome run_core(std::string_view launcher, std::string_view filter,
                   std::string_view program = "core_tests") const {
    return this->run(fmt::format("cd $(mktemp -d -p .); {} {} --gtest_brief=1 --gtest_filter='{}'", launcher,
                                 program, filter),
                     120);
  }
};

auto Passes() {
  return ::testing::AllOf(ExitsSaying(0, "[  PASSED  ]"), ::testing::Not(ExitsSaying(0, " 0 tests")));
}

using Calls = CoreTests<InDirectory>;
using CallsOnHosts = CoreTests<OnCluster>;

TEST_F(Calls, OverlapOnEveryTransport) {
  for (const char* transport : {"shm", "am", "tag", "rma"})
    EXPECT_THAT(run_core(fmt::format("COLLC_TRANSPORT={} mpirun -n 3", transport), kAll), Passes())
        << transport;
}

TEST_F(Calls, NameWhatWentWrongAndGoOn) {
  for (const char* variable : {"COLLC_TRANSPORT=shm", "UCX_TLS=tcp", "COLLC_PROGRESS=thread"})
    EXPECT_THAT(run_core(fmt::format("{} mpirun -n 4", variable), "Losses.*"), Passes()) << variable;
}

TEST_F(Calls, AdvanceInTheBackground) {
  EXPECT_THAT(run_core("COLLC_PROGRESS=thread mpirun -n 4", kWithAThread), Passes());
  EXPECT_THAT(run_core("COLLC_PROGRESS=often mpirun -n 1", kWithAThread), ExitsSaying(1, "COLLC_PROGRESS"));
}

TEST_F(Calls, KeepToTheirMemory) {
  if (!kSanitizerFlags.empty()) GTEST_SKIP() << "AddressSanitizer holds freed memory back";
  for (const char* test : {"Memory.ARoot*", "Memory.Goes*", "Memory.Tags*", "LastOnes.TheSegments*"})
    EXPECT_THAT(run_core("mpirun -n 3", test), Passes());
}

TEST_F(Calls, AreCleanUnderAddressAndUndefinedBehaviorSanitizer) {
  if (!kSanitizerFlags.empty()) GTEST_SKIP() << "all tests of this build run under them";
  EXPECT_THAT(run_core("mpirun -n 3", kAll, "core_tests_address"), Passes());
  EXPECT_THAT(
      run_core("COLLC_TRANSPORT=am COLLC_PROGRESS=thread mpirun -n 3", kWithAThread, "core_tests_address"),
      Passes());
}

TEST_F(Calls, AreCleanUnderThreadSanitizer) {
  if (!kSanitizerFlags.empty()) GTEST_SKIP() << "it cannot be mixed with the other sanitizers";
  // That of GCC 12 cannot cope with the address randomisation of newer kernels.
  // UCX's hook on madvise would run in an ending thread, after the sanitizer has let go of that.
  const std::string program =
      "env UCX_MEM_MMAP_HOOK_MODE=none $(setarch -R true 2>/dev/null && echo setarch -R) core_tests_thread";
  EXPECT_THAT(run_core("mpirun -n 3", kAll, program), Passes());
  EXPECT_THAT(run_core("COLLC_PROGRESS=thread mpirun -n 3", kWithAThread, program), Passes());
}

TEST_F(CallsOnHosts, Overlap) {
  EXPECT_THAT(run_core("cluster 2 2", kAll), Passes());
  EXPECT_THAT(run_core("cluster 3 1 env COLLC_PROGRESS=thread", kWithAThread), Passes());
}

TEST_F(CallsOnHosts, KeepToTheirMemory) {
  if (!kSanitizerFlags.empty()) GTEST_SKIP() << "AddressSanitizer holds freed memory back";
  for (const char* test : {"Memory.ARoot*", "Memory.Goes*"})
    EXPECT_THAT(run_core("cluster 2 1", test), Passes());
}

TEST_F(CallsOnHosts, DeliverTheLastMessagesOfARankThatHasLeft) {
  EXPECT_THAT(run_core("cluster 2 2", "LastOnes.Messages*"), Passes());
}

}  // namespace
}  // namespace collc::test
