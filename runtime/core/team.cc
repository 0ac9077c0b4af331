// A team's life, and the path of a call. team_failure.cc has what happens when one goes wrong.
#include "runtime/core/team.h"

#include <fmt/core.h>

#include "compiler/support/clock.h"
#include "compiler/support/text.h"
#include "runtime/core/environment.h"
#include "runtime/core/waiter.h"
#include "runtime/engine/call_extent.h"

namespace collc {

Team::Team(Context& context, Membership membership, TeamOptions options, std::shared_ptr<PlanCache> plans)
    : context_(context),
      membership_(std::move(membership)),
      options_(std::move(options)),
      queues_(context, membership_),
      detector_(membership_, queues_),
      dispatcher_(std::in_place, std::move(plans), queues_, membership_),
      has_device_driver_(context.self().has_device_driver),
      devices_{size(), membership_.wire == Wire::none &&
                           std::ranges::all_of(membership_.processes, &Process::has_device_driver)},
      timeout_(options_.timeout) {}

Team::Owner Team::make(Context& context, Membership membership, TeamOptions options,
                       const ScheduleFolder::Pointer& folder) {
  std::shared_ptr<PlanCache> plans = context.plans_for(membership, folder);
  Owner team;
  const Context::Lock lock(context);
  team.reset(new Team(context, std::move(membership), std::move(options), std::move(plans)));
  context.add(*team);
  return team;
}

Team::Owner Team::connect(Consensus& ranks, TeamOptions options) {
  Context& context = Context::instance();
  Membership membership = Membership::connect(context, ranks, options.transport);
  const ScheduleFolder::Pointer folder = agree_on_schedules(ranks, membership, options.schedules);
  return make(context, std::move(membership), std::move(options), folder);
}

void Team::Leave::operator()(Team* team) const noexcept {
  Context& context = team->context_;
  if (context.is_inherited()) return;
  const Context::Lock lock(context);
  try {
    context.remove(*team);
  } catch (const std::exception&) {
    // All our calls are over, so no result of ours changes.
  }
  delete team;
}

Context& Team::own_context() const {
  if (context_.is_inherited()) throw UsageError("a forked process cannot use its parent's communicator");
  return context_;
}

void Team::use_schedules(const std::string& directory, Consensus& ranks) {
  std::shared_ptr<PlanCache> plans =
      context_.plans_for(membership_, agree_on_schedules(ranks, membership_, directory));
  const Context::Lock lock(own_context());
  dispatcher_.emplace(std::move(plans), queues_, membership_);
}

// Only this rank may have met such an error, and the others must not wait for it.
template <class Action>
decltype(auto) Team::fail_on_run_error(Action&& action) {
  if (failure_) std::rethrow_exception(failure_);
  try {
    return action();
  } catch (const RunError&) {
    fail();
    throw;
  }
}

// All ranks plan alike, and so refuse the same calls. What goes wrong after that may be this rank's alone.
template <class Action>
decltype(auto) Team::fail_on_any_error(Action&& action) {
  if (failure_) std::rethrow_exception(failure_);
  try {
    return action();
  } catch (const std::exception& error) {
    fail();
    if (dynamic_cast<const RunError*>(&error) != nullptr) throw;
    throw RunError(error.what());
  }
}

std::shared_ptr<BoundPlan> Team::bind(const RankSchedule& schedule, Placement placement, bool uneven) {
  if (schedule.ranks != size()) {
    throw UsageError(fmt::format("{} is a schedule for {}, but there {} {}",
                                 to_string(FileLine{schedule.header.place.file}),
                                 counted(schedule.ranks, "rank"), size() == 1 ? "is" : "are", size()));
  }
  const auto plan = std::make_shared<const Plan>(schedule.plan(placement, uneven));
  const Context::Lock lock(own_context());
  return fail_on_run_error([&] { return std::make_shared<BoundPlan>(plan, queues_, membership_); });
}

BoundPlan& Team::choose(const CollectiveCall& collective) {
  const Dispatcher::Choice& choice =
      fail_on_run_error([&]() -> auto& { return dispatcher_->choose(collective); });
  last_rule_ = choice.key.rule;
  return *choice.bound;
}

BoundPlan& Team::fit(BoundPlan& bound, const Call& call) {
  const bool suits_any_plan =
      call.type <= DataType::float64 && call.op <= ReduceOp::max && call.uneven == nullptr;
  return suits_any_plan ? bound : fit_unusual(bound, call);
}

BoundPlan& Team::fit_unusual(BoundPlan& bound, const Call& call) {
  const PlanShape& shape = bound.plan->shape;
  if (shape.reduces && call.user_op == nullptr) require_applies(call.op, call.type);
  if (const char* obstacle = obstacle_to(shape, call))
    throw UsageError(fmt::format("cannot run {}: {}", printable(bound.plan->name), obstacle));
  const std::size_t element_bytes = wire_bytes(shape, call);
  if (element_bytes * shape.longest_message <= bound.queues.limits().slot_bytes) return bound;
  std::shared_ptr<BoundPlan>& wider = bound.for_large_elements[std::bit_ceil(element_bytes)];
  if (!wider)
    wider = fail_on_run_error([&] {
      return std::make_shared<BoundPlan>(bound.plan, queues_, membership_, std::bit_ceil(element_bytes));
    });
  return *wider;
}

Team::Ticket Team::enqueue(BoundPlan& bound, const Call& call) {
  return fail_on_any_error([&] {
    std::unique_ptr<DeviceCall> on_device =
        has_device_driver_ ? DeviceCall::make_if_needed(*bound.plan, call, stream_, devices_) : nullptr;
    if (is_active_) {
      queued_.push_back({bound.shared_from_this(), call, std::move(on_device)});
      return ++started_;
    }
    memory_ = context_.take_memory();
    on_device_ = std::move(on_device);
    begin_running(bound, call);
    is_active_ = true;
    context_.activate(*this);
    return ++started_;
  });
}

Team::Ticket Team::start(Context::Lock& lock, BoundPlan& bound, const Call& call) {
  std::unique_ptr<KeptCall> kept = KeptCall::is_needed_for(call) ? std::make_unique<KeptCall>(call) : nullptr;
  const Ticket ticket = enqueue(bound, kept ? kept->call() : call);
  if (running_ == &bound) running_owner_ = bound.shared_from_this();
  (queued_.empty() ? kept_ : queued_.back().kept) = std::move(kept);
  Waiter(context_, lock, *this, ticket).push();
  return ticket;
}

Team::Ticket Team::start(const CollectiveCall& collective) {
  Context::Lock lock(own_context());
  return start(lock, fit(choose(collective), collective.call), collective.call);
}

void Team::plan(const CollectiveCall& collective) {
  const Context::Lock lock(own_context());
  fit(choose(collective), collective.call);
}

Team::Ticket Team::start(BoundPlan& bound, const Call& call) {
  Context::Lock lock(own_context());
  return start(lock, fit(bound, call), call);
}

// A short call takes about as long as a few dozen function calls do, so those on its path are inlined here.
[[gnu::flatten]] void Team::run(const CollectiveCall& collective) {
  Context::Lock lock(own_context());
  run(lock, fit(choose(collective), collective.call), collective.call);
}

[[gnu::flatten]] void Team::run(BoundPlan& bound, const Call& call) {
  Context::Lock lock(own_context());
  run(lock, fit(bound, call), call);
}

void Team::run(Context::Lock& lock, BoundPlan& bound, const Call& call) {
  const bool is_alone = context_.active_teams().empty() && !bound.uses_network;
  if (is_alone && run_straight(lock, bound, call)) return;
  run_in_lanes(lock, bound, call, is_alone);
}

bool Team::run_straight(Context::Lock& lock, BoundPlan& bound, const Call& call) {
  if (has_device_driver_ || tracer_ != nullptr || failure_ ||
      !Waiter(context_, lock, *this, 0).run_straight(bound.executor, call, detector_.next_call()))
    return false;
  detector_.begin_call(bound.executor.signature());
  finished_ = ++started_;
  return true;
}

[[gnu::flatten]] void Team::run_in_lanes(Context::Lock& lock, BoundPlan& bound, const Call& call,
                                         bool is_alone) {
  const Ticket ticket = enqueue(bound, call);
  if (is_alone && !on_device_ && Waiter(context_, lock, *this, ticket).spin_on(bound.executor) &&
      queues_.has_sent_all()) {
    ++finished_;
    end_running();
    return context_.deactivate_last();
  }
  wait(lock, ticket);
}

[[gnu::flatten]] void Team::wait(Context::Lock& lock, Ticket ticket) {
  Waiter(context_, lock, *this, ticket).wait();
  throw_unless_finished(ticket);
}

bool Team::test(Ticket ticket) {
  Context::Lock lock(own_context());
  Waiter(context_, lock, *this, ticket).test();
  if (!is_settled(ticket)) return false;
  throw_unless_finished(ticket);
  return true;
}

void Team::wait(Ticket ticket) {
  Context::Lock lock(own_context());
  wait(lock, ticket);
}

bool Team::wait_unless(Ticket ticket, const std::function<bool()>& gives_up, Priority priority) {
  Context::Lock lock(own_context());
  Waiter(context_, lock, *this, ticket).wait(gives_up, priority);
  return is_settled(ticket);
}

bool Team::has_message_for(BoundPlan& bound) {
  const Context::Lock lock(own_context());
  context_.inspect(clock_seconds());
  return !is_active_ && std::ranges::any_of(bound.plan->lanes, [&](const PlanLane& lane) {
    return lane.in && bound.queues.receive_queue(lane.in.peer, lane.in.index).peek() != nullptr;
  });
}

void Team::set_timeout(double seconds) {
  const Context::Lock lock(own_context());
  timeout_ = options_.timeout = seconds;
}

void Team::wait_impatiently(Ticket ticket, double seconds) {
  Context::Lock lock(own_context());
  timeout_ = timeout_ > 0 ? std::min(timeout_, seconds) : seconds;
  Waiter(context_, lock, *this, ticket).wait();
  timeout_ = options_.timeout;
  throw_unless_finished(ticket);
}

void Team::throw_unless_finished(Ticket ticket) const {
  if (finished_ < ticket) std::rethrow_exception(failure_);
}

void Team::begin_running(BoundPlan& bound, const Call& call) {
  running_ = &bound;
  const std::uint64_t number = detector_.next_call();
  if (membership_.wire == Wire::rdma) offer_buffers_to_network(*bound.plan, call);
  if (on_device_) {
    on_device_->start({bound.executor, bound.queues, *memory_, tracer_}, number);
  } else {
    bound.executor.trace_to(tracer_);
    bound.executor.start(call, number, *memory_);
  }
  detector_.begin_call(on_device_ ? signature_of(*bound.plan, call, number) : bound.executor.signature());
  has_moved_ = true;
}

void Team::offer_buffers_to_network(const Plan& plan, const Call& call) {
  ucx::CallBuffers& buffers = queues_.network()->call_buffers();
  if (on_device_) return buffers.reset();
  buffers.reset(extent_of(call, call.input, plan.input_space_blocks, &UnevenBlocks::input),
                extent_of(call, call.output, plan.output_space_blocks, &UnevenBlocks::output));
}

void Team::begin_queued() {
  Queued next = std::move(queued_.front());
  queued_.pop_front();
  on_device_ = std::move(next.on_device);
  running_owner_ = std::move(next.bound);
  kept_ = std::move(next.kept);
  begin_running(*running_owner_, next.call);
}

bool Team::advance_running() {
  BoundPlan& bound = *running_;
  if (bound.uses_network) queues_.network()->move_sends();
  const bool moved = on_device_ ? on_device_->progress() : bound.executor.progress();
  has_moved_ |= moved;
  if (!(on_device_ ? on_device_->done() : bound.executor.done()) || !queues_.has_sent_all() ||
      (bound.uses_network && !queues_.network()->drain()))
    return moved;
  ++finished_;
  if (membership_.wire == Wire::rdma) queues_.network()->call_buffers().reset();
  queued_.empty() ? end_running() : begin_queued();
  return true;
}

void Team::end_running() {
  on_device_.reset();
  if (running_owner_) running_owner_.reset();
  if (kept_) kept_.reset();
  is_active_ = false;
  context_.give_back(std::move(memory_));
}

bool Team::advance() {
  try {
    return failure_ ? finish_failing() : advance_running();
  } catch (const std::exception&) {
    fail();
    return true;
  }
}

}  // namespace collc
