// The drop-in, under both front ends: Open MPI's component, and the PMPI layer with MPICH.
#include "tests/runtime/dropin_launch.h"

namespace collc::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class DropIn : public InDirectory, public ::testing::WithParamInterface<Mpi> {
 protected:
  void SetUp() override {
    if (!mpi_.is_open_mpi() && !has_mpich()) GTEST_SKIP() << "MPICH is not installed";
  }

  const Mpi& mpi_ = GetParam();
};

INSTANTIATE_TEST_SUITE_P(Under, DropIn, ::testing::Values(kOpenMpi, kMpich),
                         ::testing::PrintToStringParamName());

TEST_P(DropIn, AgreesWithMpi) {
  // MPICH never yields the processor, so with more ranks than cores each of its own calls takes milliseconds.
  if (!mpi_.is_open_mpi())
    return expect_every_function_handled(run(kSoundReference + mpi_.test(2, "Agreement.*"), 100), false);
  for (const int ranks : {3, 4})
    expect_every_function_handled(run(kSoundReference + mpi_.test(ranks, "Agreement.*"), 100), true);
}

TEST_P(DropIn, OneRankPrintsAWrongRoot) {
  const Outcome circle = run(mpi_.test(3, "Faults.EachRank*"));
  EXPECT_THAT(circle, Exits(0));
  EXPECT_EQ(occurrences(circle.err, "collc: error in MPI_Bcast: ranks "), 1) << circle;
  const Outcome gone = run(mpi_.test(2, "Faults.TheRootHas*"));
  EXPECT_THAT(gone, ExitsSaying(0, "has gather of 4 bytes, root 1"));
  EXPECT_THAT(gone.err, HasSubstr("has broadcast of 4 bytes, root 0"));
}

TEST_P(DropIn, NoRankEndsTheJobBeforeTheCauseIsPrinted) {
  for (int trial = 0; trial < 3; ++trial)
    EXPECT_THAT(run(mpi_.test(3, "Faults.AFatalError*")).err, HasSubstr(" disagree on call "));
}

TEST_P(DropIn, SaysWhoWaitsForWhomWhileItHangs) {
  const Outcome outcome = run(mpi_.test(3, "Faults.TheLastRankIsLate*") + R"sh( >/dev/null & job=$!
until collc waits --pid $job 2>/dev/null | tee report | grep -q 'ranks 0 and 1 have waited'; do sleep 0.2; done
touch go; wait $job; cat report)sh");
  EXPECT_THAT(outcome, Exits(0));
  EXPECT_THAT(outcome.out,
              ContainsRegex("a job of 3 ranks[^\n]*\nrank 2 is in no call .host [^,]+, pid [0-9]+.\n"
                            "  rank 2 last finished call 1 of [^:]+: allreduce of 1 int32"));
  EXPECT_THAT(outcome.out, ContainsRegex("have waited [^\n]* in call 2 of communicator"));
}

TEST_P(DropIn, AnAbortLeavesTheReportTheProfileAndEveryFlightRecord) {
  const Outcome outcome = run("export COLLC_PROFILE=run COLLC_FLIGHT_RECORDS=records\n" +
                              mpi_.test(2, "Faults.TheLastRankAborts"));
  EXPECT_THAT(outcome, ExitsSaying(7, "has called MPI_Abort with code 7"));
  EXPECT_THAT(outcome.err, HasSubstr("collc: rank 0: MPI_Allreduce: 1 call handled by"));
  EXPECT_THAT(run("cat records/*/rank-0.txt").out, ContainsRegex("under way +call 2 of [^:]+: barrier"));
  EXPECT_THAT(run("collsim profile run"), ExitsSaying(0, "allreduce"));
}

TEST_P(DropIn, HonoursUlfm) {
  if (run(mpi_.test(1, "*") + " --gtest_list_tests | grep WithUlfm").out.empty())
    GTEST_SKIP() << "this MPI has no ULFM";
  const auto with_ulfm = [&](std::string_view filter) {
    const Outcome outcome =
        run("mpirun() { command mpirun --with-ft ulfm \"$@\"; }\n" + mpi_.test(4, filter));
    EXPECT_THAT(outcome, Exits(0));
    return occurrences(outcome.out, "1 test.");
  };
  EXPECT_EQ(with_ulfm("Faults.WithUlfmARevoked*"), 4);
  EXPECT_EQ(with_ulfm("Faults.WithUlfmTheSurvivors*"), 3);
}

TEST_P(DropIn, PacksDerivedTypes) {
  const Outcome outcome = run(mpi_.test(2, "DerivedTypes.*"));
  EXPECT_THAT(outcome, ExitsSaying(0, "handled by broadcast/"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("went to MPI")));
  EXPECT_THAT(run(mpi_.test(2, "HugeType.*")), ExitsSaying(0, "MPI_Bcast: 1 call handled by"));
}

TEST_P(DropIn, IsAGoodGuest) {
  const Outcome outcome = run(mpi_.test(4, "Guest.*"), 90);
  EXPECT_THAT(outcome, ExitsSaying(0, "MPI_Allreduce: 1 call went to MPI: an intercommunicator"));
  EXPECT_THAT(outcome.err, HasSubstr("MPI_Neighbor_allgather: 1 call handled by"));
}

TEST_P(DropIn, TakesCallsAmongNeighbours) {
  for (const int ranks : {2, mpi_.is_open_mpi() ? 6 : 3}) {
    const Outcome outcome = run(mpi_.test(ranks, "Neighbours.*"), 90);
    EXPECT_THAT(outcome, ExitsSaying(0, "MPI_Neighbor_alltoallw: 12 calls handled by"));
    EXPECT_THAT(outcome.err, Not(HasSubstr("went to MPI")));
  }
}

TEST_P(DropIn, LetsAReceiverOfferMoreRoom) {
  for (const int ranks : {2, 3, mpi_.is_open_mpi() ? 9 : 4})
    EXPECT_THAT(run(mpi_.test(ranks, "Roomy.*"), 60), ExitsSaying(0, "MPI_Gather: 1 call handled by"));
}

TEST_P(DropIn, KeepsManyCallsInFlight) {
  for (const std::string progress : {"calls", "thread"}) {
    EXPECT_THAT(run("COLLC_PROGRESS=" + progress + " " +
                        mpi_.test(mpi_.is_open_mpi() ? 4 : 2, "InFlight.*:Guest.Starts*"),
                    60),
                ExitsSaying(0, mpi_.is_open_mpi() ? "MPI_Ireduce: 600 calls handled" : "MPI_Allreduce"));
  }
}

TEST_P(DropIn, TakesAnyNumberOfCommunicators) {
  EXPECT_THAT(run(mpi_.test(2, "Resources.*")), ExitsSaying(0, "MPI_Barrier: 1,050 calls handled"));
}

TEST_P(DropIn, LeavesOtherProcessesAlone) {
  const std::string preloaded =
      "LD_PRELOAD=\"$(ldd $BUILD/lib/libcollc_dropin.so | awk '/libasan/ {print $3}') " + mpi_.library() +
      "\" ";
  EXPECT_THAT(run(preloaded + "cat /proc/self/maps").out,
              AllOf(HasSubstr("libcollc_mpi"), Not(ContainsRegex("libuc[sp]|libmpi"))));
  EXPECT_EQ(run(preloaded + "sh -c 'kill -HUP $$; echo survived'").out, "");
}

TEST_P(DropIn, ServesFortranBesideC) {
  write("c.c",
        "#include <mpi.h>\nint main(void) { int x = 1; MPI_Init(0, 0); MPI_Allreduce(MPI_IN_PLACE, &x, 1, "
        "MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD); MPI_Finalize(); return x != 4; }");
  std::string script = fmt::format("mpicc{} c.c -o app0\n", mpi_.suffix);
  int number = 0;
  for (const char* binding : {"include 'mpif.h'", "use mpi", "use mpi_f08"}) {
    write(fmt::format("{}.f90", ++number),
          fmt::format("program p\n{}\ninteger :: e, x\nx = 1\ncall MPI_Init(e)\n"
                      "call MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)\ncall "
                      "MPI_Finalize(e)\nif (x /= 4) stop 1\nend\n",
                      binding));
    script += fmt::format("mpif90{0} {1}.f90 -o app{1}\n", mpi_.suffix, number);
  }
  EXPECT_THAT(run(script + mpi_.launch(4) + "sh -c 'exec ./app$OMPI_COMM_WORLD_RANK$PMI_RANK'", 60),
              ExitsSaying(0, "MPI_Allreduce: 1 call handled by"));
}

TEST_P(DropIn, LiesBelowAProfilerInEitherOrder) {
  write("profiler.c",
        "#include <mpi.h>\n#include <stdio.h>\n"
        "int MPI_Allreduce(const void* s, void* r, int n, MPI_Datatype t, MPI_Op o, MPI_Comm c) { "
        "puts(\"profiled\"); return PMPI_Allreduce(s, r, n, t, o, c); }");
  ASSERT_THAT(run(fmt::format("mpicc{} -shared -fPIC profiler.c -o profiler.so", mpi_.suffix)), Exits(0));
  for (const std::string& order : {"./profiler.so " + mpi_.library(), mpi_.library() + " ./profiler.so"}) {
    const Outcome outcome = run(mpi_.launch(2, order) + mpi_.tests + " --gtest_filter='OneCall.*'");
    EXPECT_THAT(outcome, ExitsSaying(0, "MPI_Allreduce: 1 call handled by"));
    EXPECT_EQ(occurrences(outcome.out, "profiled"), 2) << order;
  }
}

TEST_P(DropIn, ServesAnMpiThatIsLoadedPrivately) {
  write("plugin.c",
        "#include <mpi.h>\nint sum(void) { int x = 1; MPI_Init(0, 0); MPI_Allreduce(MPI_IN_PLACE, &x, 1, "
        "MPI_INT, MPI_SUM, MPI_COMM_WORLD); MPI_Finalize(); return x; }");
  EXPECT_THAT(run(fmt::format("mpicc{} -shared -fPIC plugin.c -o plugin.so\n{}/usr/bin/python3 -c 'import "
                              "ctypes; assert ctypes.CDLL(\"./plugin.so\").sum() == 2'",
                              mpi_.suffix, mpi_.launch(2))),
              ExitsSaying(0, "MPI_Allreduce: 1 call handled by"));
}

TEST_P(DropIn, StaysOutOfTheWayOfAnotherMpi) {
  if (!has_mpich()) GTEST_SKIP() << "MPICH is not installed";
  const Outcome outcome =
      run(kSoundReference + "CALLS=50 " + mpi_.launch(2, (mpi_.is_open_mpi() ? kMpich : kOpenMpi).library()) +
          mpi_.tests + " --gtest_filter='Agreement.*'");
  EXPECT_THAT(outcome, ExitsSaying(0, "libcollc_mpi.so was built for"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("handled")));
}

TEST_P(DropIn, LeavesToMpiWhatIsDisabled) {
  const auto report_with = [&](const std::string& list) {
    return run("COLLC_DISABLE=" + list + " " + mpi_.test(2, "OneCall.*"));
  };
  for (const char* list : {"allreduce", "alltoall,MPI_Allreduce:0-4K", "all"})
    EXPECT_THAT(report_with(list), ExitsSaying(0, "MPI_Allreduce: 1 call went to MPI: COLLC_DISABLE says so"))
        << list;
  EXPECT_THAT(report_with("allreduce:5-,bcast"), ExitsSaying(0, "MPI_Allreduce: 1 call handled by"));
  EXPECT_THAT(report_with("alreduce"), ExitsSaying(0, "COLLC_DISABLE has \"alreduce\""));
  EXPECT_THAT(report_with("alltoallv:0-4K"), ExitsSaying(0, "can be disabled only as a whole"));
}

TEST_P(DropIn, StepsAsideIfRanksSeeDifferentSchedules) {
  const Outcome outcome =
      run(fmt::format("mkdir d0 d1; collc list --source allreduce/tree > d0/x.coll\n"
                      "{}sh -c 'COLLC_SCHEDULES=d$OMPI_COMM_WORLD_RANK$PMI_RANK {} --gtest_filter=OneCall.*'",
                      mpi_.launch(2), mpi_.tests));
  EXPECT_THAT(outcome, ExitsSaying(0, "ranks disagree on the schedules in COLLC_SCHEDULES"));
  EXPECT_THAT(outcome, ExitsSaying(0, "1 call went to MPI: set-up failed"));
}

TEST_P(DropIn, LeavesToMpiWhatCannotBeCompiled) {
  write("d/wrong.coll", "algorithm broadcast { send 0 from 0 to world }");  // right only for root 0
  const Outcome outcome = run("COLLC_SCHEDULES=d " + mpi_.test(2, "DerivedTypes.MayHoldAddresses"));
  EXPECT_THAT(outcome, ExitsSaying(0, "wrong.coll:1:"));
  EXPECT_THAT(outcome.err, HasSubstr("1 call went to MPI: no schedule could be made"));
}

TEST_P(DropIn, SaysWhyAFileWasPassedOver) {
  write("d/a.coll", "algorithm allreduce { require ranks > 5, \"it needs six ranks\" }");
  const Outcome outcome =
      run("collc compile allreduce/ring --ranks 8 -o d/eight.xml\n"
          "collc compile allreduce/ring --ranks 2 --in-place --min-bytes 1K -o d/large.xml\n"
          "collc list --source allreduce/tree | tee d/b.coll > d/c.coll\n"
          "COLLC_SCHEDULES=d " +
          mpi_.test(2, "OneCall.*"));
  for (const char* line : {"1 call handled by b.coll", "eight.xml was passed over on 2 ranks: it is for 8",
                           "large.xml was passed over on 2 ranks: it is for 1 KiB",
                           "a.coll was passed over on 2 ranks: it needs six ranks",
                           "c.coll was passed over on 2 ranks: b.coll comes first"}) {
    EXPECT_THAT(outcome, ExitsSaying(0, line));
  }
}

TEST_P(DropIn, WarnsOfTablesThatFitNoPlacementAndOfMisspeltVariables) {
  const std::string tune =
      "collsim tune --ranks 2 --network ethernet --collective allreduce -e 1K -o d >/dev/null ";
  const std::string job = mpi_.test(2, "OneCall.*");
  const Outcome misplaced = run(tune + "--ranks-per-node 1; COLLC_SCHEDULES=d " + job);
  EXPECT_EQ(occurrences(misplaced.err, "warning: COLLC_SCHEDULES: the tuned schedules do not fit"), 1)
      << misplaced;
  EXPECT_THAT(run(tune + "--ranks-per-node 2; COLLC_SCHEDULES=d " + job).err, Not(HasSubstr("warning")));
  EXPECT_THAT(run("COLLC_SCHEDULE=d " + job),
              ExitsSaying(0, "nothing reads COLLC_SCHEDULE; did you mean \"SCHEDULES\"?"));
}

TEST_P(DropIn, DoesWhatProgramsCountOn) {
  const Outcome outcome = run(mpi_.test(mpi_.is_open_mpi() ? 4 : 2, "Practice.*"));
  EXPECT_THAT(outcome, ExitsSaying(0, "MPI_Alltoallv: 4 calls handled by"));
}

TEST_P(DropIn, ServesBothPlacementsWithOneOfTheUsersSchedules) {
  for (const char* placement : {"--in-place", "--out-of-place"}) {
    const Outcome outcome = run(fmt::format(
        "mkdir -p d; collc compile allreduce/ring --ranks 2 {} -o d/one.xml\nCOLLC_SCHEDULES=d {}", placement,
        mpi_.test(2, "Practice.RanksMayDiffer*")));
    EXPECT_THAT(outcome, ExitsSaying(0, "MPI_Allreduce: 3 calls handled by one.xml"));
  }
}

TEST_P(DropIn, RunsOnASmallStackAndWithAHugeElement) {
  EXPECT_THAT(run("mkdir d; collc list --source allreduce/tree > d/x.coll; COLLC_SCHEDULES=d " +
                  mpi_.test(3, "Limits.AThread*")),
              ExitsSaying(0, "handled by x.coll"));
  EXPECT_THAT(run(mpi_.test(2, "Limits.AHuge*")), ExitsSaying(0, "MPI_Allreduce: 5 calls handled"));
}

TEST_P(DropIn, ReadsTheSchedulesOnce) {
  const Outcome outcome =
      run("mkdir mine; for n in 2 4; do collc compile allreduce/ring --ranks $n -o mine/ring$n.xml; done\n"
          "COLLC_SCHEDULES=mine " +
              mpi_.test(4, "Schedules.*"),
          60);
  EXPECT_THAT(outcome, ExitsSaying(0, "1 call handled by ring2.xml"));
  EXPECT_THAT(outcome, ExitsSaying(0, "1 call handled by ring4.xml"));
}

TEST_P(DropIn, TakesAScheduleThatRoundsUnevenlyOnlyForExactOperators) {
  write("d/star.coll",
        "algorithm allreduce(chunks = 1) { round { for r in world { reduce 0 from ring(world, first = r) "
        "into r } } }");
  const Outcome outcome = run("COLLC_SCHEDULES=d " + mpi_.test(3, "Rounding.*"));
  EXPECT_THAT(outcome, ExitsSaying(0, "MPI_Allreduce: 3 calls handled by star.coll"));
  EXPECT_THAT(outcome, ExitsSaying(0, "MPI_Allreduce: 3 calls handled by allreduce/"));
  EXPECT_EQ(occurrences(outcome.err, "warning: star.coll was passed over: its ranks add in different orders"),
            1);
}

TEST_P(DropIn, StepsAsideUnlessEveryRankHasIt) {
  // Each pattern has a bit for each rank that lacks it.
  for (const int lacking : {0b00001, 0b00010, 0b11100}) {
    const Outcome outcome = run(
        fmt::format(
            "{}sh -c 'rank=$OMPI_COMM_WORLD_RANK$PMI_RANK; [ $(({} >> rank & 1)) = 0 ] || unset LD_PRELOAD "
            "OMPI_MCA_coll_collc_enable; exec {} --gtest_filter=OneCall.*'",
            mpi_.launch(5), lacking, mpi_.tests),
        60);
    EXPECT_THAT(outcome, ExitsSaying(0, "does not have this drop-in")) << lacking;
    EXPECT_THAT(outcome.err, Not(HasSubstr("handled")));
  }
}

TEST_P(DropIn, ServesAProgramThatHasOnlySessions) {
  write("app.c", R"(#include <mpi.h>
int main(void) {
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
  MPI_Session session; MPI_Group group; MPI_Comm comm; int x = 1;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "app", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Allreduce(MPI_IN_PLACE, &x, 1, MPI_INT, MPI_SUM, comm);
  MPI_Comm_free(&comm); MPI_Group_free(&group); MPI_Session_finalize(&session);
  return x != 3;
#else
  return 77;
#endif
})");
  const Outcome outcome = run(fmt::format("mpicc{} app.c -o app\n{}./app", mpi_.suffix, mpi_.launch(3)), 60);
  if (outcome.code == 77) GTEST_SKIP() << "this MPI has no sessions";
  EXPECT_THAT(outcome, ExitsSaying(0, "MPI_Allreduce: 1 call handled by"));
}

}  // namespace
}  // namespace collc::test
