#include "runtime/api/group.h"

#include <fmt/core.h>

#include "runtime/api/environment.h"
#include "runtime/engine/call_shape.h"

namespace collc::detail {

Group::OwnCommunicator::OwnCommunicator(MPI_Comm original) {
  int running = 0;
  int is_inter = 0;
  check_mpi(PMPI_Initialized(&running), "tell whether it runs");
  if (running == 0) throw UsageError("call MPI_Init before making a collc::Communicator");
  if (original == MPI_COMM_NULL) throw UsageError("cannot make a collc::Communicator from MPI_COMM_NULL");
  check_mpi(PMPI_Comm_test_inter(original, &is_inter), "examine a communicator");
  if (is_inter != 0) throw UsageError("cannot make a collc::Communicator from an intercommunicator");
  check_mpi(PMPI_Comm_dup(original, &handle_), "duplicate a communicator");
}

Group::OwnCommunicator::~OwnCommunicator() {
  int finalized = 0;
  if (PMPI_Finalized(&finalized) == MPI_SUCCESS && finalized == 0) PMPI_Comm_free(&handle_);
}

Group::Group(MPI_Comm ranks, const CommunicatorOptions& options)
    : communicator_(ranks),
      bootstrap_(communicator_.get()),
      session_(bootstrap_, own_session_options(options)),
      dispatcher_(session_, schedules_directory(options)) {}

SessionOptions Group::own_session_options(const CommunicatorOptions& options) {
  SessionOptions result = session_options(options, bootstrap_);
  result.before_blocking = [this] { finish_all(); };
  return result;
}

Group& Group::of(const Communicator& communicator) {
  if (!communicator.group_) throw UsageError("this collc::Communicator has been moved from");
  return *communicator.group_;
}

Request Group::start(CollectiveKind kind, Input input, Output output, int root, ReduceOp op) {
  require_root(root, session_.size());
  const CallShape shape = shape_call({kind, session_.size(), 1, root}, session_.rank(), input, output, op);
  return enqueue(dispatcher_.choose(kind, root, shape.placement, shape.call).routine, shape.call);
}

Request Group::start(const collc::LoadedSchedule& schedule, Input input, Output output, ReduceOp op) {
  if (!schedule.state_ || schedule.state_->owner.lock().get() != this)
    throw UsageError("this communicator did not load that schedule");
  const CallShape shape = shape_call(schedule.state_->collective, session_.rank(), input, output, op);
  return enqueue(schedule.state_->routines[static_cast<int>(shape.placement)], shape.call);
}

Request Group::enqueue(std::shared_ptr<BoundPlan> routine, const Call& call) {
  if (queue_.empty()) session_.start(*routine, call);
  queue_.push_back({std::move(routine), call});
  Request request;
  request.group_ = shared_from_this();
  request.number_ = ++started_;
  finish(started_, false);  // sends what can go at once
  return request;
}

bool Group::finish(std::uint64_t calls, bool blocks) {
  while (finished_ < calls) {
    if (blocks) session_.wait();
    if (!blocks && !session_.test()) return false;
    queue_.pop_front();
    ++finished_;
    if (!queue_.empty()) session_.start(*queue_.front().routine, queue_.front().call);
  }
  return true;
}

collc::LoadedSchedule Group::load(const std::function<Schedule(const CompileOptions&)>& make, int root) {
  finish_all();
  collc::LoadedSchedule loaded;
  for (const Placement placement : {Placement::out_of_place, Placement::in_place}) {
    VerifiedSchedule verified;
    session_.set_up([&] {
      bootstrap_.agree_on_success([&] {
        // With a root, ranks may differ in placement, so one schedule must serve both.
        const bool rooted = loaded.state_ && has_root(loaded.state_->collective.kind());
        verified = require_sound(make({.ranks = session_.size(),
                                       .root = root,
                                       .nodes = session_.hosts().nodes,
                                       .placement = rooted ? Placement::out_of_place : placement}));
      });
      bootstrap_.require_same("the schedule",
                              fmt::format("one with the hash {:016x}", hash_of(verified.schedule)));
    });
    const auto& [schedule, report] = verified;
    if (!loaded.state_)
      loaded.state_ =
          std::make_shared<LoadedSchedule>(LoadedSchedule{weak_from_this(), schedule.collective()});
    loaded.state_->routines[static_cast<int>(placement)] =
        session_.prepare(schedule, report.summary.buffering, placement);
  }
  return loaded;
}

}  // namespace collc::detail
