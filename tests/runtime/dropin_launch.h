// How tests start a program under the drop-in.
#pragma once

#include <fmt/core.h>

#include "tests/support/process.h"

namespace collc::test {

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

inline void PrintTo(const Mpi& mpi, std::ostream* stream) { *stream << mpi.name; }

inline const Mpi kOpenMpi{"OpenMpi", "", "$BUILD/lib", "dropin_tests"};
inline const Mpi kMpich{"Mpich", ".mpich", "$BUILD/tests/mpich", "dropin_tests_mpich"};

/// Some of MPI's own algorithms are no reference. Where ranks have different datatypes, Open MPI's `tuned`
/// hangs in allgatherv and `han` misreads them. MPICH's device layer crashes in a reduce in place.
inline const std::string kSoundReference =
    "export OMPI_MCA_coll=^tuned,han MPIR_CVAR_DEVICE_COLLECTIVES=none\n";

inline bool has_mpich() { return std::filesystem::exists(COLLC_BINARY_DIR "/tests/dropin_tests_mpich"); }

inline void expect_every_function_handled(const Outcome& outcome, bool in_all_modes) {
  ASSERT_THAT(outcome, Exits(0));
  for (const std::string name : {"allgather", "allgatherv", "allreduce", "alltoall", "alltoallv", "alltoallw",
                                 "barrier", "bcast", "exscan", "gather", "gatherv", "reduce",
                                 "reduce_scatter", "reduce_scatter_block", "scan", "scatter", "scatterv"}) {
    const std::string blocking = static_cast<char>(std::toupper(name[0])) + name.substr(1);
    EXPECT_THAT(outcome.err,
                ::testing::ContainsRegex("MPI_" + blocking + ": [0-9]+ calls? handled by [a-z_]+/"));
    for (const std::string& other : {"I" + name, blocking + "_init"})
      EXPECT_THAT(outcome.err,
                  ::testing::ContainsRegex("MPI_" + other + ": [0-9]+ calls? " +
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

}  // namespace collc::test
