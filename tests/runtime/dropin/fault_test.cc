// Programs with a bug, or with bad luck. Each runs by itself, on two or more ranks.
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "tests/runtime/dropin/ranks.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

namespace collc::test {
namespace {

class Faults : public ::testing::Test {
 protected:
  Faults() {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm_);
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
    sum_over(comm_, 1);
  }

  static int class_of(int code) {
    int error_class = MPI_SUCCESS;
    MPI_Error_class(code, &error_class);
    return error_class;
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  int value_ = 0;
};

TEST_F(Faults, EachRankWaitsForAnotherRoot) {
  EXPECT_EQ(class_of(MPI_Bcast(&value_, 1, MPI_INT, (rank_in() + 1) % size_of(), comm_)), MPI_ERR_NOT_SAME);
}

TEST_F(Faults, TheRootHasAnotherRootAndGoesOnToAReceive) {
  if (rank_in() == 0) {
    EXPECT_EQ(MPI_Gather(&value_, 1, MPI_INT, nullptr, 1, MPI_INT, 1, comm_), MPI_SUCCESS);
    MPI_Recv(&value_, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else if (rank_in() == 1) {
    EXPECT_EQ(class_of(MPI_Bcast(&value_, 1, MPI_INT, 0, comm_)), MPI_ERR_NOT_SAME);
    MPI_Send(&value_, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
}

TEST_F(Faults, AFatalErrorMeetsRanksThatRunAhead) {
  MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm senders = MPI_COMM_NULL;
  MPI_Comm_split(comm_, rank_in() == 0 ? 0 : 1, 0, &senders);
  MPI_Barrier(senders);
  int result = 0;
  for (int call = 0; call < 3000; ++call) {
    MPI_Reduce(&value_, &result, 1, MPI_INT, rank_in() == 0 ? MPI_MAX : MPI_SUM, 0, comm_);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    MPI_Barrier(senders);  // here they hear of the error, which their next call then meets at its start
  }
  ADD_FAILURE() << "the job has gone on";
}

TEST_F(Faults, TheLastRankIsLateUntilAFileIsThere) {
  while (rank_in() == size_of() - 1 && !std::filesystem::exists("go"))
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_EQ(sum_over(comm_, 1), size_of());
}

TEST_F(Faults, TheLastRankAborts) {
  if (rank_in() == size_of() - 1) MPI_Abort(MPI_COMM_WORLD, 7);
  MPI_Barrier(comm_);
  ADD_FAILURE() << "the job has gone on";
}

#ifdef OMPI_HAVE_MPI_EXT_FTMPI
TEST_F(Faults, WithUlfmARevokedCallEnds) {
  if (rank_in() == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    MPIX_Comm_revoke(comm_);
  }
  EXPECT_EQ(class_of(MPI_Barrier(comm_)), MPI_ERR_REVOKED);
}

TEST_F(Faults, WithUlfmTheSurvivorsShrink) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Barrier(comm_);
  if (rank_in() == 1) raise(SIGKILL);
  EXPECT_EQ(class_of(MPI_Allreduce(MPI_IN_PLACE, &value_, 1, MPI_INT, MPI_SUM, comm_)), MPI_ERR_PROC_FAILED);
  MPI_Comm rest = MPI_COMM_NULL;
  ASSERT_EQ(MPIX_Comm_shrink(comm_, &rest), MPI_SUCCESS);
  EXPECT_EQ(sum_over(rest, 1), size_of() - 1);
}
#endif

}  // namespace
}  // namespace collc::test
