// What stands behind a Communicator and its requests.
#pragma once

#include <deque>
#include <map>

#include "collc/communicator.h"
#include "runtime/core/dispatcher.h"
#include "runtime/mpi/mpi_bootstrap.h"

namespace collc::detail {

struct LoadedSchedule {
  std::weak_ptr<Group> owner;
  Collective collective;
  std::array<std::shared_ptr<BoundPlan>, 2> routines{};  ///< by placement
};

class Group : public std::enable_shared_from_this<Group> {
 public:
  Group(MPI_Comm ranks, const CommunicatorOptions& options);

  static Group& of(const Communicator& communicator);
  Session& session() { return session_; }

  Request start(CollectiveKind kind, Input input, Output output, int root, ReduceOp op);
  Request start(const collc::LoadedSchedule& schedule, Input input, Output output, ReduceOp op);
  /// Whether that many calls have finished; with `blocks`, once they have.
  bool finish(std::uint64_t calls, bool blocks);
  void finish_all() { finish(started_, true); }

  /// Collective. `make` gives the schedule for a placement.
  collc::LoadedSchedule load(const std::function<Schedule(const CompileOptions&)>& make, int root);
  /// What was loaded from generated tables, by their address.
  std::map<const void*, collc::LoadedSchedule>& spelled() { return spelled_; }

 private:
  struct Pending {
    std::shared_ptr<BoundPlan> routine;
    Call call;
  };

  /// Our own copy, so that the caller may free theirs.
  class OwnCommunicator {
   public:
    explicit OwnCommunicator(MPI_Comm original);
    OwnCommunicator(const OwnCommunicator&) = delete;
    OwnCommunicator& operator=(const OwnCommunicator&) = delete;
    ~OwnCommunicator();

    MPI_Comm get() const { return handle_; }

   private:
    MPI_Comm handle_ = MPI_COMM_NULL;
  };

  SessionOptions own_session_options(const CommunicatorOptions& options);
  Request enqueue(std::shared_ptr<BoundPlan> routine, const Call& call);

  OwnCommunicator communicator_;
  MpiBootstrap bootstrap_;
  Session session_;
  Dispatcher dispatcher_;
  std::deque<Pending> queue_;  ///< the first is running
  std::uint64_t started_ = 0;
  std::uint64_t finished_ = 0;
  std::map<const void*, collc::LoadedSchedule> spelled_;
};

}  // namespace collc::detail
