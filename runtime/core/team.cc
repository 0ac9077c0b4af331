// A team's life, and the path of a call. team_failure.cc has what happens when one goes wrong, and
// team_recording.cc what a profile notes of it.
#include "runtime/core/team.h"

#include <fmt/core.h>

#include "compiler/support/text.h"
#include "runtime/core/environment.h"
#include "runtime/core/waiter.h"

namespace collc {
namespace {

/// Calls `use` with the checked call.
template <class Use>
auto with_checked(Team& team, const CollectiveArgs& args, Use use) {
  if (args.kind == CollectiveKind::barrier) return use(team.barrier_call());
  const CheckedArgs checked(args, team.rank(), team.size());
  return use(CollectiveCall{args.kind, args.root, checked.placement(), checked.call()});
}

}  // namespace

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
      recorder_(options_.is_the_programs ? context.recorder() : nullptr) {}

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
  Membership membership = Membership::connect(context, ranks, options);
  const ScheduleFolder::Pointer folder = agree_on_schedules(ranks, membership, options.schedules);
  context.begin_recording(membership, profile::Host::none);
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
  require_no_failure();
  try {
    return action();
  } catch (const RunError&) {
    fail();
    throw_failure();
  }
}

std::shared_ptr<BoundPlan> Team::bind(const RankSchedule& schedule, Placement placement, bool uneven) {
  if (schedule.ranks != size()) {
    throw UsageError(fmt::format("{} is a schedule for {}, but there {} {}",
                                 to_string(FileLine{schedule.header.place.file}),
                                 counted(schedule.ranks, "rank"), size() == 1 ? "is" : "are", size()));
  }
  std::shared_ptr<BoundPlan> bound = bind(schedule.plan(placement, uneven));
  const Collective collective = schedule.collective();
  bound->label = CallLabel::of(*bound->plan, collective.kind(), collective.root());
  return bound;
}

std::shared_ptr<BoundPlan> Team::bind(Plan plan) {
  const auto shared = std::make_shared<const Plan>(std::move(plan));
  const Context::Lock lock(own_context());
  return fail_on_run_error([&] { return std::make_shared<BoundPlan>(shared, queues_); });
}

BoundPlan& Team::choose(const CollectiveCall& collective) {
  const Dispatcher::Choice& choice =
      fail_on_run_error([&]() -> auto& { return dispatcher_->choose(collective); });
  last_rule_ = choice.rule;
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
  if (element_bytes * shape.longest_message <= bound.geometry.limits.slot_bytes) return bound;
  std::shared_ptr<BoundPlan>& wider = bound.for_large_elements[std::bit_ceil(element_bytes)];
  if (wider) return *wider;
  wider = fail_on_run_error([&] {
    return std::make_shared<BoundPlan>(bound.plan, queues_, Traffic::collectives,
                                       std::bit_ceil(element_bytes));
  });
  wider->label = bound.label;
  return *wider;
}

void Team::prepare(CollectiveTask& task) {
  task.tracer = tracer_;
  if (has_device_driver_) task.execution.follow(task.options.stream.value_or(stream_), devices_);
}

void Team::activate() {
  if (!std::exchange(is_active_, true)) context_.activate(*this);
}

// A call that is started into a long line leaves the others to the next test, or starting many would take the
// square of their number.
void Team::note_started(Context::Lock& lock, Task& task, bool is_urgent) {
  constexpr std::size_t kShortLine = 8;
  if (!task.is_settled()) activate();
  if (line_.size() <= kShortLine) Waiter(context_, lock, this, &task).push();
  context_.flush();
  if (options_.moves_in_background && !task.is_settled()) context_.background().move_calls(is_urgent);
}

// All ranks plan alike, and so refuse the same calls. What goes wrong after that may be this rank's alone,
// and fails the team.
Task::Pointer Team::start(Context::Lock& lock, BoundPlan& bound, const Call& call, TaskOptions options) {
  require_no_failure();
  const auto task = std::make_shared<CollectiveTask>(bound, call);
  task->execution.keep_arguments();
  task->options = std::move(options);
  try {
    prepare(*task);
    if (DeviceCall* on_device = task->execution.on_device()) on_device->take_turn();
  } catch (const std::exception&) {
    fail();
    throw_failure();
  }
  try {
    line_.add(task);
  } catch (const std::exception&) {
    fail();
  }
  note_started(lock, *task, false);
  return task;
}

Task::Pointer Team::start(const CollectiveArgs& args, TaskOptions options) {
  return with_checked(*this, args,
                      [&](const CollectiveCall& call) { return start(call, std::move(options)); });
}

Task::Pointer Team::start(const CollectiveCall& collective, TaskOptions options) {
  Context::Lock lock(own_context());
  BoundPlan& bound = fit(choose(collective), collective.call);
  return recorder_ != nullptr ? start_recorded(lock, bound, collective.call, &collective, std::move(options))
                              : start(lock, bound, collective.call, std::move(options));
}

Task::Pointer Team::start(BoundPlan& bound, const Call& call, TaskOptions options) {
  Context::Lock lock(own_context());
  return recorder_ != nullptr ? start_recorded(lock, fit(bound, call), call, nullptr, std::move(options))
                              : start(lock, fit(bound, call), call, std::move(options));
}

std::shared_ptr<MessageTask> Team::start(const MessageArgs& args, TaskOptions options) {
  const auto task = std::make_shared<MessageTask>(args);
  task->options = std::move(options);
  Context::Lock lock(own_context());
  if (is_aborted_) require_no_failure();
  if (!messenger_) messenger_ = std::make_unique<Messenger>(queues_, detector_, options_);
  // Messages wait for the device with the lock held, so no stream may be waiting for us meanwhile.
  if (has_device_driver_ && args.bytes > 0 && device_of(args.data) != nullptr) {
    task->cold.emplace();
    Waiter(context_, lock, this, nullptr).wait([] { return !ClosedGates::any(); });
  }
  messenger_->add(task, task->options.stream.value_or(stream_));
  if (recorder_ != nullptr) record_start(*task);
  note_started(lock, *task, true);  // its partner may be waiting for it alone
  return task;
}

void Team::plan(const CollectiveArgs& args) {
  with_checked(*this, args, [&](const CollectiveCall& call) { plan(call); });
}

void Team::plan(const CollectiveCall& collective) {
  const Context::Lock lock(own_context());
  fit(choose(collective), collective.call);
}

void Team::run(const CollectiveArgs& args, const std::optional<double>& timeout) {
  with_checked(*this, args, [&](const CollectiveCall& call) { run(call, timeout); });
}

// A short call takes about as long as a few dozen function calls do, so those on its path are inlined here.
// Whatever is rare on that path must be `noinline`, or compiling this takes many minutes.
[[gnu::flatten, gnu::noinline]] void Team::run(const CollectiveCall& collective,
                                               const std::optional<double>& timeout) {
  Context::Lock lock(own_context());
  BoundPlan& bound = fit(choose(collective), collective.call);
  if (recorder_ != nullptr) [[unlikely]]
    return run_recorded(lock, bound, collective.call, &collective, timeout);
  run(lock, bound, collective.call, timeout);
}

[[gnu::flatten]] void Team::run(BoundPlan& bound, const Call& call) {
  Context::Lock lock(own_context());
  BoundPlan& fitting = fit(bound, call);
  if (recorder_ != nullptr) [[unlikely]]
    return run_recorded(lock, fitting, call, nullptr, kUsualTimeout);
  run(lock, fitting, call, kUsualTimeout);
}

// The only call in the process, within shared memory, needs no line and no loop over the teams. A short one
// that ends at once does not even need a task.
void Team::run(Context::Lock& lock, BoundPlan& bound, const Call& call,
               const std::optional<double>& timeout) {
  require_no_failure();
  const bool is_alone = context_.active_teams().empty() && !bound.uses_network;
  if (!is_alone || bound.idle.empty() || (has_device_driver_ && !DeviceCall::is_on_host(*bound.plan, call)))
    return run_as_task(lock, bound, call, timeout, is_alone ? Stage::alone : Stage::among_others);
  Executor& executor = bound.idle.back()->executor;
  Stage stage = Stage::alone;
  try {
    if (line_.begin_short(bound, call, tracer_)) {
      stage = Stage::begun;
      const auto advance = [&] { return executor.progress(); };
      if (Waiter(context_, lock, this, nullptr).spin_on(advance, [&] { return executor.done(); }))
        return line_.finish_short();
    }
  } catch (const std::exception&) {
    return run_as_task(lock, bound, call, timeout, stage, std::current_exception());
  }
  run_as_task(lock, bound, call, timeout, stage);
}

void Team::run_as_task(Context::Lock& lock, BoundPlan& bound, const Call& call,
                       const std::optional<double>& timeout, Stage stage, const std::exception_ptr& met) {
  std::exception_ptr error = met;
  CollectiveTask task(bound, call);
  task.options.timeout = timeout;
  Execution& execution = task.execution;
  try {
    stage == Stage::begun ? line_.take_over_short(task) : prepare(task);
    if (stage == Stage::alone && !error) {
      line_.begin_alone(task);
      if (Waiter(context_, lock, this, &task)
              .spin_on([&] { return execution.advance(); }, [&] { return execution.is_done(); }))
        return line_.finish(task);
    }
  } catch (const std::exception&) {
    error = std::current_exception();
  }
  try {
    const std::shared_ptr<CollectiveTask> borrowed(std::shared_ptr<void>(), &task);
    error ? line_.add_failed(borrowed) : line_.add(borrowed);
    if (error) std::rethrow_exception(error);
  } catch (const std::exception&) {
    fail();
  }
  if (!task.is_settled()) activate();
  wait(lock, task);
}

[[gnu::flatten]] void Team::wait(Context::Lock& lock, Task& task) {
  Waiter(context_, lock, this, &task).wait();
  if (task.error()) std::rethrow_exception(task.error());
}

bool Team::test(Task& task) {
  if (!task.is_settled()) {
    Context::Lock lock(own_context());
    Waiter(context_, lock, this, &task).test();
  }
  if (!task.is_settled()) return false;
  note_wait(task);
  if (task.error()) std::rethrow_exception(task.error());
  return true;
}

void Team::wait(Task& task) {
  Context::Lock lock(own_context());
  const auto waiting = context_.background().note_waiting_caller();
  record_wait(task);
  wait(lock, task);
}

bool Team::wait_unless(Task& task, const std::function<bool()>& gives_up) {
  Context::Lock lock(own_context());
  const auto waiting = context_.background().note_waiting_caller();
  Waiter(context_, lock, this, &task).wait(gives_up);
  return task.is_settled();
}

void Team::wait_impatiently(Task& task, double seconds) {
  Context::Lock lock(own_context());
  patience_ = seconds;
  Waiter(context_, lock, this, &task).wait();
  patience_ = 0;
  if (task.error()) std::rethrow_exception(task.error());
}

void Team::set_timeout(double seconds) {
  const Context::Lock lock(own_context());
  options_.timeout = seconds;
}

void Team::set_timeout(Task& task, double seconds) {
  const Context::Lock lock(own_context());
  task.options.timeout = seconds;
}

bool Team::advance(Mover mover) {
  bool moved = true;
  try {
    moved = failure_ ? finish_failing() : line_.advance(mover);
  } catch (const std::exception&) {
    fail();
  }
  try {
    if (has_messages()) moved |= messenger_->advance();
  } catch (const std::exception&) {
    fail_messages();
  }
  is_active_ = !line_.empty() || has_messages() || is_failing_;
  return moved;
}

}  // namespace collc
