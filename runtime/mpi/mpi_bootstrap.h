#pragma once

#include <mpi.h>

#include "runtime/core/team.h"

namespace collc {

/// Throws RunError unless `code` is MPI_SUCCESS.
void check_mpi(int code, std::string_view action);

/// Drives MPI's progress engine once. A rank may leave an MPI call with messages still queued, which a peer
/// needs in order to leave it too.
void keep_mpi_moving();

/// A duplicate on which MPI runs its own algorithms, even under the drop-in. Making it is collective.
class PlainMpiCommunicator {
 public:
  explicit PlainMpiCommunicator(MPI_Comm ranks);
  PlainMpiCommunicator(const PlainMpiCommunicator&) = delete;
  PlainMpiCommunicator& operator=(const PlainMpiCommunicator&) = delete;
  ~PlainMpiCommunicator();

  MPI_Comm get() const { return communicator_; }

 private:
  MPI_Comm communicator_ = MPI_COMM_NULL;
};

/// Calls MPI by its profiling names, so that a profiler sees only the program's own calls.
class MpiBootstrap final : public Bootstrap {
 public:
  /// Borrows the communicator.
  explicit MpiBootstrap(MPI_Comm communicator);

  /// For each exchange; 0 is none.
  void set_timeout(double seconds) { timeout_ = seconds; }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  std::vector<std::string> allgather(std::string_view mine) override;
  /// Every rank's bytes on rank 0, and nothing on the others.
  std::vector<std::string> gather(std::string_view mine);

  /// Collective. While the team waits it keeps MPI moving, as well as calling the options' `on_idle`.
  Team::Owner connect(Consensus& ranks, TeamOptions options);

 private:
  struct Exchange;

  std::vector<std::string> collect(std::string_view mine, bool everywhere);
  void collect_heads(Exchange& x) const;
  void collect_tails(Exchange& x, bool everywhere) const;
  void wait(MPI_Request& request) const;

  MPI_Comm communicator_;
  double timeout_ = 0;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace collc
