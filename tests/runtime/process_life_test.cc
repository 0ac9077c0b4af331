// Whole processes: how they leave, how they run without MPI, and what they do when resources are short.
#include <fmt/core.h>

#include "tests/support/process.h"

namespace collc::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// Starts the ranks from the shell, and exits with the largest of their codes.
std::string without_mpi(int ranks, std::string_view scenario, std::string_view before_each = "") {
  return fmt::format(
      "for rank in $(seq 0 {}); do (set +e; RANK=$rank RANKS={} {} scenario {}; echo $? >> codes) & done; "
      "wait\n"
      "exit $(sort -n codes | tail -1)",
      ranks - 1, ranks, before_each, scenario);
}

class Leaving : public InDirectory, public ::testing::WithParamInterface<const char*> {
 protected:
  Outcome run_with_transport(const std::string& command) const {
    return run(fmt::format("export ASAN_OPTIONS=detect_leaks=0 {}\n{}", GetParam(), command), 40);
  }
  Outcome run_with_mpi(std::string_view scenario) const {
    return run_with_transport(fmt::format("mpirun -n 3 scenario {}", scenario));
  }
};

TEST_P(Leaving, ByAnExceptionOrExitNeverHangs) {
  for (const char* scenario : {"throw", "throw-past-request", "exit", "exit-with-request"})
    EXPECT_THAT(run_with_mpi(scenario), Exits(7)) << scenario;
}

TEST_P(Leaving, AForkedChildTakesNothingWithIt) { EXPECT_THAT(run_with_mpi("fork"), Exits(0)); }

TEST_P(Leaving, AMismatchInTheLastCallIsReported) {
  EXPECT_THAT(run_with_mpi("last-call"), ExitsSaying(3, "disagree on call 1"));
  EXPECT_THAT(run_with_mpi("last-broadcast").err, HasSubstr("disagree on call 2"));
}

TEST_P(Leaving, MessagesOutliveTheirSender) {
  EXPECT_THAT(run_with_transport(without_mpi(2, "root-exits")), Exits(0));
}

TEST_P(Leaving, ADeadPeerIsNoticedWithNoLauncherAndNoTimeOut) {
  EXPECT_THAT(run_with_transport(without_mpi(3, "peer-dies")), ExitsSaying(3, "lost rank 1"));
}

TEST_P(Leaving, ALossThatShowsAsACallStartsNamesTheFlightRecord) {
  const Outcome outcome = run_with_transport(without_mpi(2, "peer-is-dead"));
  EXPECT_THAT(outcome, ExitsSaying(3, "lost rank 1"));
  EXPECT_THAT(outcome, ExitsSaying(3, "/rank-0.txt"));
}

TEST_P(Leaving, ADeadChildIsNoticedBeforeItIsCollected) {
  EXPECT_THAT(run_with_transport(without_mpi(1, "child-dies")), ExitsSaying(3, "lost rank 1"));
}

TEST_P(Leaving, ARankThatWaitsLearnsOfOneThatHasLeft) {
  EXPECT_THAT(run_with_transport("mpirun -n 4 scenario throw-to-finalize"),
              ExitsSaying(3, "rank 0 has left after 0 calls"));
}

TEST_P(Leaving, InGoodOrderIsNoFailureOfTheOthers) {
  EXPECT_THAT(run_with_transport(without_mpi(5, "neighbours-exit")), Exits(0));
  EXPECT_THAT(run_with_transport(without_mpi(4, "others-outgrow")), Exits(0));
}

TEST_P(Leaving, ATimeOutReturnsItsBufferAndLeavesNoOtherCommunicatorHanging) {
  for (const std::string scenario : {"late-receiver", "late-sender"}) {
    const Outcome outcome = run_with_transport("mpirun -n 2 scenario " + scenario);
    EXPECT_THAT(outcome, ::testing::AnyOf(Exits(0), ExitsSaying(3, "lost rank")));
    EXPECT_EQ(occurrences(outcome.out, "the impatient one failed"), 2) << scenario;
  }
}

TEST_P(Leaving, AfterWorkWithoutMpiIsSilent) {
  for (const char* scenario : {"work", "late-goodbye"}) {
    const Outcome outcome = run_with_transport(without_mpi(5, scenario));
    EXPECT_THAT(outcome, Exits(0));
    EXPECT_EQ(outcome.out + outcome.err, "") << scenario;
  }
}

INSTANTIATE_TEST_SUITE_P(Transport, Leaving, ::testing::Values("COLLC_TRANSPORT=shm", "UCX_TLS=tcp"),
                         [](const auto& tested) { return tested.index == 0 ? "shm" : "tcp"; });

using Core = InDirectory;

TEST_F(Core, ThreadsOfOneProcessCanBeRanks) {
  EXPECT_THAT(run(without_mpi(1, "threads-as-ranks")), Exits(0));
}

TEST_F(Core, ThePreloadServesALibraryThatFinalizesAtExit) {
  write(
      "library.cc",
      "#include <mpi.h>\nstruct End { ~End() { MPI_Barrier(MPI_COMM_WORLD); MPI_Finalize(); } } end_of_mpi;");
  write("app.cc",
        "#include <mpi.h>\n#include <thread>\nint main() { int level; MPI_Init_thread(0, 0, "
        "MPI_THREAD_MULTIPLE, &level); "
        "MPI_Barrier(MPI_COMM_WORLD); std::thread([] { MPI_Barrier(MPI_COMM_WORLD); }).join(); }");
  EXPECT_THAT(run(fmt::format("mpicxx -shared -fPIC library.cc -o library.so; mpicxx app.cc "
                              "-Wl,--no-as-needed ./library.so -o app\n"
                              "ASAN_OPTIONS=detect_leaks=0 mpirun -n 2 {} ./app",
                              kPreload),
                  60),
              ExitsSaying(0, "MPI_Barrier: 3 calls handled"));
}

TEST_F(Core, PlansAreSharedAndEvicted) {
  std::string table = "format = 1\nranks = 3\n";
  for (int bytes = 1; bytes < 160; ++bytes) {
    table += fmt::format(
        "[[choice]]\ncollective = \"allreduce\"\nmin_bytes = {0}\nmax_bytes = {0}\nalgorithm = "
        "\"allreduce/{1}\"\n",
        bytes, bytes % 2 == 0 ? "ring" : "tree");
  }
  write("many/table-3.toml", table);
  EXPECT_THAT(run("mpirun -n 3 rank_tests --gtest_filter='SharedPlans.*:Eviction.*'"), Exits(0));
}

TEST_F(Core, TheSlotProtocolHasNoRace) {
  // ThreadSanitizer of GCC 12 cannot cope with the address randomisation of newer kernels.
  const std::string command = "$(setarch -R true 2>/dev/null && echo setarch -R) slot_tests --gtest_filter=";
  EXPECT_THAT(run(command + "'-BrokenSlots.*'"), Exits(0));
  if (kSanitizerFlags.empty()) {
    EXPECT_THAT(run(command + "'BrokenSlots.*'"), ExitsSaying(66, "data race"));
  }
}

TEST_F(Core, SlotsServeWithoutAWordWhereTheKernelForbidsItsCopies) {
  for (const int ranks : {2, 3}) {
    const Outcome outcome = run("export ASAN_OPTIONS=detect_leaks=0\nrm -f codes\n" +
                                without_mpi(ranks, "kernel-forbids-copies"));
    EXPECT_THAT(outcome, Exits(0));
    EXPECT_EQ(outcome.out + outcome.err, "");
  }
}

TEST_F(Core, LoadsUcxOnlyForANetwork) {
  const std::string look =
      "export ASAN_OPTIONS=detect_leaks=0 THEN='grep -c libucp /proc/$PPID/maps; true'\n";
  EXPECT_EQ(run(look + without_mpi(2, "work")).out, "0\n");
  EXPECT_THAT(run(look + without_mpi(2, "work", "UCX_TLS=tcp")).out,
              ::testing::MatchesRegex("[1-9][0-9]*\n"));
}

TEST_F(Core, NoLibraryIsSoughtInTheWorkingDirectory) {
  const Outcome paths = run("readelf -d $BUILD/lib/*.so $BUILD/bin/collrun | grep PATH");
  EXPECT_THAT(paths.out, HasSubstr("PATH"));
  EXPECT_THAT(paths.out, Not(::testing::ContainsRegex("::|\\[:|:\\]")));
}

TEST_F(Core, NeedsNoDescriptorWithinAHost) {
  EXPECT_THAT(run("export ASAN_OPTIONS=detect_leaks=0\n" + without_mpi(8, "work", "prlimit --nofile=8")),
              Exits(0));
}

TEST_F(Core, TooFewDescriptorsForTheNetworkAreNamed) {
  EXPECT_THAT(run(without_mpi(2, "work", "UCX_TLS=tcp prlimit --nofile=12")),
              ExitsSaying(3, "raise `ulimit -n`"));
}

/// In namespaces of its own, whose limits a test may change.
class Resources : public OnCluster {
 protected:
  Outcome run_limited(std::string_view limit, const std::string& command) const {
    write("inner", fmt::format("set -e; {}\n{}", limit, command));
    return run("rm -f codes; unshare --map-root-user --mount --ipc bash inner");
  }
};

TEST_F(Resources, ManyRanksLeaveAContainersSharedMemoryFree) {
  if (!kSanitizerFlags.empty()) GTEST_SKIP() << "dozens of sanitized ranks take many minutes";
  for (const char* transport : {"auto", "am"}) {
    const Outcome outcome =
        run_limited(fmt::format("mount -t tmpfs -o size=64m none /dev/shm; export COLLC_TRANSPORT={} "
                                "THEN='df --output=used /dev/shm | xargs'",
                                transport),
                    without_mpi(24, "work"));
    EXPECT_THAT(outcome, ExitsSaying(0, "Used 0"));
  }
}

TEST_F(Resources, AHostsMemoryGrowsAboutLinearly) {
  if (!kSanitizerFlags.empty()) GTEST_SKIP() << "dozens of sanitized ranks take many minutes";
  const auto mib_for_each = [&](int ranks) {
    const Outcome outcome =
        run_limited("export THEN='awk \"{sum += \\$15} END {print sum}\" /proc/sysvipc/shm'",
                    without_mpi(ranks, "work-through-slots"));
    EXPECT_THAT(outcome, Exits(0));
    return std::stod("0" + outcome.out) / (1 << 20) / ranks;
  };
  // The program has communicators of two sizes, each with 5 MiB of slots and up to 1 MiB of cells. Slots that
  // did not shrink would take 15, 30 and 45 MiB.
  for (const int ranks : {17, 33, 49})
    EXPECT_THAT(mib_for_each(ranks), ::testing::AllOf(::testing::Gt(1), ::testing::Lt(12))) << ranks;
}

TEST_F(Resources, ARankTakesOneSegmentAndDoesWithout) {
  for (const int segments : {4, 2, 0}) {
    const Outcome outcome =
        run_limited(fmt::format("echo {} > /proc/sys/kernel/shmmni; export COLLC_TRANSPORT={}", segments,
                                segments == 4 ? "shm" : "auto"),
                    without_mpi(4, "work"));
    EXPECT_THAT(outcome, Exits(0));
    EXPECT_THAT(outcome.out + outcome.err, Not(HasSubstr("ERROR")));
  }
  EXPECT_THAT(
      run_limited("echo 2 > /proc/sys/kernel/shmmni; export COLLC_TRANSPORT=shm", without_mpi(4, "work")),
      ExitsSaying(3, "raise kernel.shmmni"));
}

TEST_F(Resources, RanksInSeparateUserNamespacesConnect) {
  for (const char* transport : {"shm", "am"}) {
    EXPECT_THAT(run(fmt::format("rm -f codes; export COLLC_TRANSPORT={}\n", transport) +
                    without_mpi(3, "work", "unshare --map-root-user")),
                Exits(0));
  }
}

}  // namespace
}  // namespace collc::test
