// A team's collectives that are under way. Many run at once, and so share their round trips, but they end in
// the order in which they were started.
//
// A call begins once all before it have, unless too much is running already, or it uses the buffer of one
// that is. Ranks may differ in that. But the oldest call that is unfinished anywhere is the first in line on
// every rank that has started it, so it runs there, and its queues get room.
#pragma once

#include <deque>

#include "runtime/core/execution.h"
#include "runtime/core/failure_detector.h"
#include "runtime/core/task.h"

namespace collc {

/// Which thread moves the calls.
enum class Mover : std::uint8_t { caller, background };

struct CollectiveTask final : Task {
  using Memory = std::span<const std::byte>;

  CollectiveTask(BoundPlan& bound, const Call& call) : execution(bound, call) {}

  Execution execution;
  std::uint64_t number = 0;
  Tracer* tracer = nullptr;
  Memory input{};
  Memory output{};
  std::size_t weight = 0;  ///< its bytes
  bool is_done = false;    ///< though one before it may not be
};

class CollectiveLine {
 public:
  /// The references must outlive it.
  CollectiveLine(QueuePool& queues, FailureDetector& detector, FlightLog& log)
      : queues_(queues), detector_(detector), log_(log), team_(queues.team().id) {}

  bool empty() const { return tasks_.empty(); }
  std::size_t size() const { return tasks_.size(); }
  std::uint64_t started() const { return started_; }
  bool has_unfinished() const { return finished_ < detector_.next_call(); }
  CollectiveTask& oldest() const { return *tasks_.front(); }

  /// For a blocking call on an empty line: begins it without putting it in. `finish` or `add` must follow.
  void begin_alone(CollectiveTask& task) {
    give_number(task);
    task.execution.begin(task.number, task.tracer);
    note_oldest(task);
  }
  void finish(CollectiveTask& task) {
    count_finished(task.in_log);
    task.execution.end();
  }

  /// Begins a short blocking call, which has no task yet, on the plan's next runner. False, with nothing
  /// begun, if it is not short. `finish_short` or `take_over_short` must follow.
  bool begin_short(BoundPlan& bound, const Call& call, Tracer* tracer) {
    BoundPlan::Runner& runner = *bound.idle.back();
    if (!runner.start_if_short(call, started_, tracer)) return false;
    short_in_log_ = log_.add(bound.label, team_, started_, call);
    note_oldest(runner.executor.plan(), call, started_++, runner.executor.signature());
    return true;
  }
  void finish_short() { count_finished(short_in_log_); }
  void take_over_short(CollectiveTask& task) const {
    task.number = started_ - 1;
    task.in_log = short_in_log_;
    task.execution.take_over_short();
  }

  /// It does what the new call can do at once. All that follows may throw the error that fails the team.
  void add(std::shared_ptr<CollectiveTask> task);
  /// One that is only to get the error that it has met.
  void add_failed(std::shared_ptr<CollectiveTask> task) { tasks_.push_back(std::move(task)); }
  /// Whether anything moved.
  bool advance(Mover mover);
  /// Whether the oldest call has moved since the last time.
  bool has_moved() const { return has_moved_; }
  bool take_movement() { return std::exchange(has_moved_, false); }
  void offer_room();
  bool uses_network() const { return over_network_ > 0; }
  bool has_waiters() const;
  bool has_own_operator() const;
  bool waits_for_device() const;

  /// Peers get copies of what they would have read from the calls' buffers. It does not throw.
  void recall_sends();
  /// Settles all calls with the error. It does not throw.
  void abandon(const std::exception_ptr& error);

 private:
  void give_number(CollectiveTask& task) {
    task.number = started_++;
    task.in_log = log_.add(task.execution.label(), team_, task.number, task.execution.call());
  }
  void count_finished(const FlightLog::Ticket& in_log) {
    queues_.require_nothing_unread(finished_ + 1);
    in_log.end(CallNote::Outcome::finished);
    ++finished_;
  }
  void note_oldest(const Plan& plan, const Call& call, std::uint64_t number, CallSignature signature) {
    // Ranks that may differ in their count leave it out of what they remember of the call.
    detector_.begin_call(call.accepts_less ? static_cast<CallSignature>(plan.shape.hash + number)
                                           : signature);
  }
  void note_oldest(const CollectiveTask& task) {
    const Execution& execution = task.execution;
    note_oldest(execution.plan(), execution.call(), task.number,
                signature_of(execution.plan(), execution.call(), task.number));
  }
  bool may_begin(const CollectiveTask& task) const;
  bool begin_waiting();
  bool settle_finished();

  QueuePool& queues_;
  FailureDetector& detector_;
  FlightLog& log_;
  std::uint64_t team_;
  FlightLog::Ticket short_in_log_;
  std::deque<std::shared_ptr<CollectiveTask>> tasks_;
  std::size_t running_ = 0;  ///< the first ones have begun
  std::size_t running_bytes_ = 0;
  int over_network_ = 0;
  std::uint64_t started_ = 0;
  std::uint64_t finished_ = 0;
  bool has_moved_ = false;
};

}  // namespace collc
