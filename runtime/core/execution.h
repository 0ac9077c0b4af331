#pragma once

#include "runtime/core/bound_plan.h"
#include "runtime/device/device_call.h"
#include "runtime/engine/kept_call.h"

namespace collc {

/// One call of a plan, from before its beginning to its end. Until it begins, it holds only its arguments.
/// All of it needs the context's lock.
class Execution {
 public:
  /// Unless it keeps its arguments, they must outlive it.
  Execution(BoundPlan& bound, const Call& call) : bound_(bound), call_(&call) {}
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;

  const Plan& plan() const { return *bound_.plan; }
  const CallLabel& label() const { return bound_.label; }
  const Call& call() const { return *call_; }
  bool is_on_host() const { return !on_device_; }
  bool uses_network() const { return bound_.uses_network; }

  /// For a call that goes on after its caller's arguments and plan may be gone.
  void keep_arguments();
  /// If its buffers are on a device, it will follow the work that is now in `stream`.
  void follow(void* stream, DeviceTeam& devices);
  /// Null if the call is a plain one on host memory, or over.
  DeviceCall* on_device() const { return on_device_.get(); }

  void begin(std::uint64_t number, Tracer* tracer) {
    runner_ = bound_.take_runner();
    if (on_device_) runner_->open(number, tracer);
    is_short_ = !on_device_ && runner_->start_if_short(*call_, number, tracer);
    if (!is_short_) begin_long(number, tracer);
  }
  /// In place of `begin`, for a short call that has begun on the plan's next runner.
  void take_over_short() {
    runner_ = bound_.take_runner();
    is_short_ = true;
  }
  bool has_begun() const { return runner_ != nullptr; }
  /// Whether anything moved.
  bool advance() { return on_device_ ? on_device_->progress() : runner_->executor.progress(); }
  /// The messages of a short call may still be in the transports, which the context drives until they have
  /// left.
  bool is_done() {
    return (on_device_ ? on_device_->done() : runner_->executor.done()) &&
           (is_short_ || runner_->queues.have_drained());
  }
  /// Once it is done.
  void end() {
    if (!is_short_) end_long();
    bound_.idle.push_back(std::move(runner_));
  }
  /// Lets go of the plan and of the copies of the arguments.
  void forget();

  /// For when nothing moves.
  void offer_room() {
    runner_->queues.offer_room();
    runner_->executor.forget_complete_sends();
  }
  std::vector<Executor::Wait> waits();
  bool waits_for_device() const { return on_device_ && on_device_->waits_for_device(); }
  /// Peers get copies of what they would have read from its buffers.
  void recall_sends();
  /// For a call that has failed, when the caller gets its buffers back.
  void abandon();

 private:
  struct Kept {
    Kept(BoundPlan& bound, const Call& call) : plan(bound.shared_from_this()), call(call) {}

    std::shared_ptr<BoundPlan> plan;
    KeptCall call;
  };

  [[gnu::noinline]] void begin_long(std::uint64_t number, Tracer* tracer);
  [[gnu::noinline]] void end_long();

  BoundPlan& bound_;
  const Call* call_;
  bool is_short_ = false;
  std::unique_ptr<Kept> kept_;
  std::unique_ptr<HostMemory> memory_;
  std::unique_ptr<BoundPlan::Runner> runner_;
  std::unique_ptr<DeviceCall> on_device_;
};

}  // namespace collc
