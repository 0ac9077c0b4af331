// The state behind libcollc_mpi.so: a team for each communicator, made at its first collective.
#pragma once

#include <mpi.h>

#include <map>

#include "runtime/core/team.h"

namespace collc::preload {

/// By MPI function, and by schedule or reason.
using CallCounts = std::map<std::pair<std::string_view, std::string>, std::int64_t>;

/// What COLLC_REPORT prints.
struct Tally {
  CallCounts calls;
  std::set<std::string> remarks;
};

/// One communicator. MPI lets only one thread at a time call its collectives, so this needs no lock.
class CommState {
 public:
  /// Collective.
  explicit CommState(MPI_Comm communicator);

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_inter() const { return is_inter_; }
  /// Why all its calls go to MPI; empty if they need not.
  const std::string& refusal() const { return refusal_; }

  /// `function` is a position in kFunctions.
  void run(int function, const CollectiveCall& collective);
  CollectiveCall barrier_call() { return team_->barrier_call(); }
  void note_fallback(int function, std::string_view reason);
  void add_to(Tally& tally) const;

 private:
  int rank_ = 0;
  int size_ = 0;
  Team::Owner team_;
  bool is_inter_ = false;
  std::string refusal_;
  std::vector<std::int64_t> handled_;  ///< by rule, then function
  CallCounts fallbacks_;
};

enum Function : int {
  kAllreduce,
  kReduce,
  kBcast,
  kReduceScatterBlock,
  kAllgather,
  kGather,
  kScatter,
  kAlltoall,
  kBarrier
};
inline constexpr std::array<std::string_view, 9> kFunctions{
    "MPI_Allreduce", "MPI_Reduce",   "MPI_Bcast",  "MPI_Reduce_scatter_block", "MPI_Allgather", "MPI_Gather",
    "MPI_Scatter",   "MPI_Alltoall", "MPI_Barrier"};

/// Null if the communicator is not valid, or MPI is not running; MPI then has its say.
CommState* state_of(MPI_Comm communicator);

}  // namespace collc::preload
