// The drop-in, under both front ends: Open MPI's component, and the PMPI layer with MPICH.
#include <fmt/core.h>

#include "tests/support/process.h"

namespace collc::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

struct Mpi {
  std::string name;
  std::string suffix;  ///< of its programs' names
  std::string folder;  ///< of our libraries for it
  std::string tests;

  bool is_open_mpi() const { return suffix.empty(); }
  std::string library() const { return folder + "/libcollc_mpi.so"; }
  /// A sanitizer's runtime must be loaded first.
  std::string launch(int ranks, const std::string& preloaded) const {
    return fmt::format(
        "ASAN_OPTIONS=detect_leaks=0 mpirun{} -n {} env COLLC_REPORT=1 "
        "LD_PRELOAD=\"$(ldd $BUILD/lib/libcollc_dropin.so | awk '/libasan/ {{print $3}}') {}\" ",
        suffix, ranks, preloaded);
  }
  std::string launch(int ranks) const { return launch(ranks, library()); }
  std::string test(int ranks, std::string_view filter) const {
    return fmt::format("{}{} --gtest_filter='{}'", launch(ranks), tests, filter);
  }
};

void PrintTo(const Mpi& mpi, std::ostream* stream) { *stream << mpi.name; }

const Mpi kOpenMpi{"OpenMpi", "", "$BUILD/lib", "dropin_tests"};
const Mpi kMpich{"Mpich", ".mpich", "$BUILD/tests/mpich", "dropin_tests_mpich"};

/// Some of MPI's own algorithms are no reference. Where ranks have different datatypes, Open MPI's `tuned`
/// hangs in allgatherv and `han` misreads them. MPICH's device layer crashes in a reduce in place.
const std::string kSoundReference = "export OMPI_MCA_coll=^tuned,han MPIR_CVAR_DEVICE_COLLECTIVES=none\n";

bool has_mpich() { return std::filesystem::exists(COLLC_BINARY_DIR "/tests/dropin_tests_mpich"); }

void expect_every_function_handled(const Outcome& outcome, bool in_all_modes) {
  ASSERT_THAT(outcome, Exits(0));
  for (const std::string name : {"allgather", "allgatherv", "allreduce", "alltoall", "alltoallv", "alltoallw",
                                 "barrier", "bcast", "exscan", "gather", "gatherv", "reduce",
                                 "reduce_scatter", "reduce_scatter_block", "scan", "scatter", "scatterv"}) {
    const std::string blocking = static_cast<char>(std::toupper(name[0])) + name.substr(1);
    EXPECT_THAT(outcome.err, ContainsRegex("MPI_" + blocking + ": [0-9]+ calls? handled by [a-z_]+/"));
    for (const std::string& other : {"I" + name, blocking + "_init"})
      EXPECT_THAT(outcome.err, ContainsRegex("MPI_" + other + ": [0-9]+ calls? " +
                                             (in_all_modes ? "handled by" : "went to MPI: only blocking")));
  }
  // These reports are longer than the launcher forwards at once, and no rank's may cut into another's line.
  EXPECT_EQ(occurrences("\n" + outcome.err, "\ncollc: rank "), occurrences(outcome.err, "collc: rank "));
  if (in_all_modes) {
    EXPECT_EQ(occurrences(outcome.err, "went to MPI"),
              occurrences(outcome.err, "went to MPI: a communicator of one rank"))
        << outcome.err;
  }
}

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

using Component = InDirectory;
using ComponentOnHosts = OnCluster;

TEST_F(ComponentOnHosts, AgreesWithMpi) {
  const std::string launch = fmt::format(
      "{}cluster 2 2 -x OMPI_MCA_coll {} dropin_tests --gtest_filter=", kSoundReference, kPreload);
  expect_every_function_handled(run(launch + "'Agreement.*'"), true);
  EXPECT_THAT(run(launch + "'Guest.*:Neighbours.*:Roomy.*:InFlight.*'"), Exits(0));
}

TEST_F(ComponentOnHosts, TakesAnyPlaceAmongTheComponents) {
  for (const char* options :
       {"--mca coll_han_priority 35 -x COLLC_DISABLE=all", "--mca coll_han_priority 100",
        "--mca coll_collc_priority 5", "--mca coll_collc_priority 20", "--mca coll basic,libnbc,self,collc",
        "--mca coll_sync_barrier_before 2", "--mca pmix_base_async_modex 1 --mca pmix_base_collect_data 0"}) {
    for (const int ranks_each : {1, 2}) {
      EXPECT_THAT(run(fmt::format("cluster 2 {} {} {} dropin_tests --gtest_filter='OneCall.*:Rounding.*'",
                                  ranks_each, options, kPreload),
                      60),
                  Exits(0))
          << options;
    }
  }
  const Outcome alone =
      run(fmt::format("cluster 1 2 --mca coll collc {} dropin_tests --gtest_filter='OneCall.*'", kPreload));
  EXPECT_THAT(alone.out + alone.err, AllOf(HasSubstr("coll components"), Not(HasSubstr("Segmentation"))));
}

TEST_F(ComponentOnHosts, RunsWhereAddressSpaceOrSegmentsRunOut) {
  if (!kSanitizerFlags.empty()) GTEST_SKIP() << "a sanitizer needs more address space";
  for (const char* limit : {"ulimit -v 600000", "echo 12 > /proc/sys/kernel/shmmni; ulimit -v 1200000"}) {
    EXPECT_THAT(run(fmt::format("cluster 1 12 {} sh -c '{}; exec dropin_tests --gtest_filter=Exchange.*'",
                                kPreload, limit)),
                ExitsSaying(0, "MPI_Ialltoall: 12 calls handled by"));
  }
}

TEST_F(ComponentOnHosts, LeavesOpenMpiItsNewsOfUnmappedMemory) {
  if (!kSanitizerFlags.empty()) GTEST_SKIP() << "a sanitizer has munmap for itself";
  write("app.c", R"(#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
extern char opal_memory_base_framework;
int mca_base_framework_open(void*, int);
int opal_init(int*, char***), opal_mem_hooks_register_release(void (*)(void*, size_t, void*, bool), void*);
static void* volatile last;
static void note(void* address, size_t bytes, void* data, bool in_allocator) { last = address; }
int main(int argc, char** argv) {
  opal_init(&argc, &argv);
  mca_base_framework_open(&opal_memory_base_framework, 0);
  opal_mem_hooks_register_release(note, NULL);
  MPI_Init(&argc, &argv);
  MPI_Barrier(MPI_COMM_WORLD);
  void* page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  munmap(page, 4096);
  const bool has_heard = last == page;
  MPI_Finalize();
  return !has_heard;
})");
  ASSERT_THAT(run("mpicc app.c -lopen-pal -o app"), Exits(0));
  for (const char* layout : {"1 2", "2 1"})
    EXPECT_THAT(run(fmt::format("cluster {} {} ./app", layout, kPreload)), ExitsSaying(0, "handled by"));
}

TEST_F(Component, RefusesAnotherReleaseOfOpenMpi) {
  write("other.c",
        "#include <string.h>\nint PMPI_Get_library_version(char* text, int* length) { *length = 0; "
        "strcpy(text, \"Open MPI v\" SERIES \".99, package\"); return 0; }");
  ASSERT_THAT(run("gcc -shared -fPIC -DSERIES=\\\"$(ompi_info --parsable | sed -nE "
                  "'s/^ompi:version:full:([0-9]+[.][0-9]+).*/\\1/p')\\\" other.c -o other.so"),
              Exits(0));
  const std::string enabled =
      "OMPI_MCA_mca_base_component_path=$BUILD/lib/openmpi:SYSTEM_DEFAULT OMPI_MCA_coll_collc_enable=1 ";
  for (const std::string& launch :
       {kOpenMpi.launch(2, "./other.so " + kOpenMpi.library()), enabled + kOpenMpi.launch(2, "./other.so")}) {
    const Outcome outcome = run(launch + "dropin_tests --gtest_filter='OneCall.*'");
    EXPECT_THAT(outcome, ExitsSaying(0, ".99, so it does nothing"));
    EXPECT_THAT(outcome.err, Not(HasSubstr("handled")));
  }
}

TEST_F(Component, IsOffUntilItIsEnabled) {
  const std::string launch =
      "export LD_PRELOAD=$(ldd $BUILD/lib/libcollc_dropin.so | awk '/libasan/ {print $3}') "
      "ASAN_OPTIONS=detect_leaks=0\n"
      "COLLC_REPORT=1 mpirun -n 2 env OMPI_MCA_mca_base_component_path=$BUILD/lib/openmpi:SYSTEM_DEFAULT ";
  const Outcome off = run(launch + "dropin_tests --gtest_filter='OneCall.*'");
  EXPECT_THAT(off, Exits(0));
  EXPECT_THAT(off.err, Not(HasSubstr("collc")));
  EXPECT_THAT(run(launch + "OMPI_MCA_coll_collc_enable=1 dropin_tests --gtest_filter='OneCall.*'"),
              ExitsSaying(0, "MPI_Allreduce: 1 call handled by"));
}

TEST_F(Component, LeavesSignalsAlone) {
  write("app.c",
        "#include <mpi.h>\n#include <signal.h>\nint main(void) { MPI_Init(0, 0); "
        "MPI_Barrier(MPI_COMM_WORLD); MPI_Finalize(); return signal(SIGHUP, SIG_IGN) != SIG_DFL; }");
  // Other parts of Open MPI would load UCX themselves.
  const std::string without_ucx = "export OMPI_MCA_pml=ob1 OMPI_MCA_osc=^ucx OMPI_MCA_btl=self,vader\n";
  if (run("mpicc app.c -o app\n" + without_ucx + "mpirun -n 2 ./app").code == 1)
    GTEST_SKIP() << "this Open MPI is linked with UCX";
  EXPECT_THAT(run(without_ucx + kOpenMpi.launch(2) + "./app"), ExitsSaying(0, "handled by"));
}

// If a comparison's calls reached us, the report would count them.
TEST_F(Component, TakesNoPartInComparisonsWithMpi) {
  const Outcome versus = run(kOpenMpi.launch(2) + "collrun alltoall --size 1K --vs-mpi");
  EXPECT_THAT(versus, ExitsSaying(0, "handled by"));
  EXPECT_THAT(versus.err, Not(HasSubstr("MPI_Alltoall:")));

  const Outcome differential =
      run("SEED=1 OMPI_MCA_op=^avx " + kOpenMpi.launch(2) + "rank_tests --gtest_filter='Differential.*'");
  EXPECT_THAT(differential, ExitsSaying(0, "handled by"));
  EXPECT_THAT(differential.err, Not(ContainsRegex("MPI_(Alltoallv|Reduce_scatter|Scan|Scatterv):")));

  // Each side has one call that is checked, and one that is timed.
  EXPECT_THAT(run(kOpenMpi.launch(2) + "mpi_benchmark --collective alltoall --size 16M --samples 1"),
              ExitsSaying(0, "MPI_Alltoall: 3 calls handled by"));
}

TEST_F(Component, RunsHpcc) {
  // Its input has one setting a line. This asks for a matrix of 256 in blocks of 32, on a grid of 1 by 2.
  std::string input = "title\ntitle\nHPL.out\n";
  for (const int value : {8, 1, 256, 1, 32, 0, 1,  1, 2, 16, 1, 2, 1, 4,   1, 2, 1,
                          1, 1, 1,   1, 1,  2, 64, 0, 0, 1,  8, 0, 0, 256, 0, 32}) {
    input += fmt::format("{}\n", value);
  }
  write("hpccinf.txt", input);
  const Outcome outcome = run(kOpenMpi.launch(2) + "hpcc", 800);
  ASSERT_THAT(outcome, Exits(0));
  EXPECT_THAT(read("hpccoutf.txt"), HasSubstr("Success=1"));
  EXPECT_THAT(read("hpccoutf.txt"), Not(HasSubstr("FAILED")));
  EXPECT_THAT(outcome.err, ContainsRegex("MPI_Alltoall: [0-9,]+ calls handled"));
}

TEST_F(Component, RunsMpi4py) {
  EXPECT_THAT(run(kOpenMpi.launch(3) + "/usr/bin/python3 $SOURCE/tests/runtime/mpi4py_program.py"),
              ExitsSaying(0, "MPI_Allreduce: 1 call handled by allreduce/"));
}

}  // namespace
}  // namespace collc::test
