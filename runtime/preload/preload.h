// The state behind libcollc_mpi.so: a session for each communicator, made at its first collective.
#pragma once

#include <mpi.h>

#include <map>
#include <mutex>
#include <optional>

#include "runtime/core/dispatcher.h"
#include "runtime/mpi/mpi_bootstrap.h"

namespace collc::preload {

/// By MPI function, and by schedule or reason.
using CallCounts = std::map<std::pair<std::string_view, std::string>, std::int64_t>;

/// What COLLC_REPORT prints.
struct Tally {
  CallCounts calls;
  std::set<std::string> remarks;
};

/// What all communicators share.
struct Commons {
  std::mutex mutex;  ///< guards the rest
  std::shared_ptr<const ucx::Context> context;
  int sessions = 0;  ///< of communicators that have not been freed
};

/// One communicator. MPI lets only one thread at a time call its collectives, so this needs no lock.
class CommState {
 public:
  CommState(MPI_Comm communicator, Commons& commons);

  int rank() const { return bootstrap_.rank(); }
  int size() const { return bootstrap_.size(); }
  bool is_inter() const { return is_inter_; }
  bool has_session() const { return dispatcher_.has_value(); }
  /// Why all its calls go to MPI; empty if they need not.
  const std::string& refusal() const { return refusal_; }

  /// `function` is a position in kFunctions.
  void run(int function, CollectiveKind kind, int root, Placement placement, const Call& call);
  void note_fallback(int function, std::string_view reason);
  void add_to(Tally& tally) const;
  /// Never blocks, since ranks may free their communicators in different orders.
  /// True once it may be destroyed.
  bool leave() { return !session_ || session_->leave(); }

 private:
  MpiBootstrap bootstrap_;
  std::optional<Session> session_;
  std::optional<Dispatcher> dispatcher_;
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
