// An id and a list of ranks within the process's context. Every front end makes its calls through one.
#pragma once

#include <list>

#include "runtime/core/context.h"
#include "runtime/core/dispatcher.h"
#include "runtime/core/failure_detector.h"
#include "runtime/device/device_call.h"
#include "runtime/engine/kept_call.h"

namespace collc {

struct TeamOptions {
  Transport transport = Transport::automatic;
  double timeout = 0;       ///< seconds without progress; 0 is none
  std::string schedules{};  ///< the user's directory, if any
  /// Called now and then during a long wait, for another library that needs to make progress.
  std::function<void()> on_idle{};
  /// Whether the team lives within that library. A wait then calls it all the time, and never sleeps. Nor
  /// does the team announce its end: that library keeps the process alive, so a peer that still waits can
  /// ask.
  bool is_guest = false;
};

/// Its calls run one after another, and beside those of other teams. One thread at a time may use it. After
/// any RunError, every further call throws that error again.
class Team {
 public:
  /// Counts the calls that have been started.
  using Ticket = std::uint64_t;

  /// A thread in the background sleeps as soon as nothing moves, since it shares a processor with the
  /// program.
  enum class Priority : std::uint8_t { foreground, background };

  /// Destroying a team waits for no peer.
  struct Leave {
    void operator()(Team* team) const noexcept;
  };
  using Owner = std::unique_ptr<Team, Leave>;

  /// Collective. The bootstrap behind `ranks` is not needed afterwards.
  static Owner connect(Consensus& ranks, TeamOptions options);
  /// Sends nothing, so the caller must know that all ranks have the same `folder`. Throws on all of them if a
  /// schedule for their number is wrong.
  static Owner make(Context& context, Membership membership, TeamOptions options,
                    const ScheduleFolder::Pointer& folder);

  Context& context() const { return context_; }
  const Membership& membership() const { return membership_; }
  const TeamOptions& options() const { return options_; }
  int rank() const { return membership_.rank; }
  int size() const { return membership_.size(); }
  const Hosts& hosts() const { return membership_.hosts; }

  /// Collective. Throws on all ranks if they find different schedules there, or wrong ones.
  void use_schedules(const std::string& directory, Consensus& ranks);
  const ScheduleFolder::Pointer& folder() const { return plans().folder(); }
  /// Its rules never change. The rest needs the context's lock.
  const PlanCache& plans() const { return dispatcher_->plans(); }
  /// The position among those rules of the last automatic choice.
  std::size_t last_rule() const { return last_rule_; }
  /// All ranks call it in the same order. Those of a host that give the same `name` load and verify it only
  /// once.
  RankSchedule load(std::string_view name, const std::function<Schedule()>& make) {
    return membership_.host_group().share(hash_text(hash_with(membership_.id, ++loads_), name), make);
  }
  std::shared_ptr<BoundPlan> bind(const RankSchedule& schedule, Placement placement, bool uneven = false);

  /// They never block, and keep a copy of the call's counts and operator. The first takes the automatic
  /// choice.
  Ticket start(const CollectiveCall& collective);
  Ticket start(BoundPlan& bound, const Call& call);
  /// Makes the automatic choice now, so that a later start cannot be refused. Throws as that would.
  void plan(const CollectiveCall& collective);
  /// Whether that call has finished.
  bool test(Ticket ticket);
  void wait(Ticket ticket);
  /// Whether the call has finished or failed before `gives_up`. Several threads may wait so at once.
  bool wait_unless(Ticket ticket, const std::function<bool()>& gives_up, Priority priority);
  /// Whether no call is under way, and the plan's first message has arrived.
  bool has_message_for(BoundPlan& bound);
  void set_timeout(double seconds);
  /// For a program on its way out, whose peers may never join: a stall of `seconds` fails the call.
  void wait_impatiently(Ticket ticket, double seconds);
  /// `start` and `wait`.
  void run(const CollectiveCall& collective);
  void run(BoundPlan& bound, const Call& call);
  CollectiveCall barrier_call() {
    return {CollectiveKind::barrier,
            0,
            Placement::in_place,
            {&barrier_token_, &barrier_token_, 1, kBarrierType, kBarrierOp}};
  }
  void barrier() { run(barrier_call()); }
  Ticket calls_started() const { return started_; }

  /// Calls on device memory follow the work that is in this stream when they start.
  void set_stream(void* stream) { stream_ = stream; }
  void trace_to(Tracer* tracer) { tracer_ = tracer; }
  bool has_failed() const;
  /// Of all the ranks that throw a run's error, this is true on one, or on few.
  bool reports_failure() const;

  // The rest is for the context and its waiters, who hold its lock.

  /// So that lost peers are noticed although they wake nobody.
  static constexpr double kLongestInspectionInterval = 0.1;

  QueuePool& queues() { return queues_; }
  bool is_active() const { return is_active_; }
  bool is_using_network() const { return failure_ ? queues_.network() != nullptr : running_->uses_network; }
  bool is_settled(Ticket ticket) const { return finished_ >= ticket || !is_active_; }
  bool waits_for_device() const { return !failure_ && on_device_ && on_device_->waits_for_device(); }
  double inspection_interval() const;

  /// Whether anything moved. This, `inspect` and `receive` do not throw: an error fails the team.
  bool advance();
  void inspect(double now);
  void receive(const ControlMessage& message);
  /// With the exception that is being handled.
  [[gnu::noinline]] void fail();
  Departure say_goodbye() {
    const bool failed = finished_ < detector_.next_call();
    return options_.is_guest && !failed ? detector_.departure(false) : detector_.say_goodbye(failed);
  }

 private:
  struct Queued {
    std::shared_ptr<BoundPlan> bound;
    Call call;
    std::unique_ptr<DeviceCall> on_device;
    std::unique_ptr<KeptCall> kept{};
  };

  Team(Context& context, Membership membership, TeamOptions options, std::shared_ptr<PlanCache> plans);

  /// Throws UsageError in a forked child.
  Context& own_context() const;
  template <class Action>
  decltype(auto) fail_on_run_error(Action&& action);
  template <class Action>
  decltype(auto) fail_on_any_error(Action&& action);
  BoundPlan& choose(const CollectiveCall& collective);
  /// Throws UsageError if the plan cannot serve the call.
  BoundPlan& fit(BoundPlan& bound, const Call& call);
  [[gnu::noinline]] BoundPlan& fit_unusual(BoundPlan& bound, const Call& call);
  Ticket enqueue(BoundPlan& bound, const Call& call);
  Ticket start(Context::Lock& lock, BoundPlan& bound, const Call& call);
  void run(Context::Lock& lock, BoundPlan& bound, const Call& call);
  bool run_straight(Context::Lock& lock, BoundPlan& bound, const Call& call);
  [[gnu::noinline]] void run_in_lanes(Context::Lock& lock, BoundPlan& bound, const Call& call, bool is_alone);
  [[gnu::noinline]] void wait(Context::Lock& lock, Ticket ticket);
  void begin_running(BoundPlan& bound, const Call& call);
  [[gnu::noinline]] void offer_buffers_to_network(const Plan& plan, const Call& call);
  [[gnu::noinline]] void begin_queued();
  bool advance_running();
  void end_running();
  [[gnu::noinline]] bool finish_failing();
  void throw_unless_finished(Ticket ticket) const;
  FailureDetector::Waits waits() const;
  std::string describe_waits();

  Context& context_;
  Membership membership_;
  TeamOptions options_;
  QueuePool queues_;
  FailureDetector detector_;
  std::optional<Dispatcher> dispatcher_;
  std::size_t last_rule_ = 0;
  std::uint64_t loads_ = 0;
  bool has_device_driver_;
  DeviceTeam devices_;
  void* stream_ = nullptr;
  Tracer* tracer_ = nullptr;
  std::byte barrier_token_{};

  bool is_active_ = false;
  BoundPlan* running_ = nullptr;
  std::shared_ptr<BoundPlan> running_owner_;  ///< not needed while the caller waits
  std::unique_ptr<KeptCall> kept_;            ///< nor is this
  std::unique_ptr<HostMemory> memory_;
  std::unique_ptr<DeviceCall> on_device_;
  std::list<Queued> queued_;
  Ticket started_ = 0;
  Ticket finished_ = 0;

  bool has_moved_ = false;  ///< since the last inspection
  double inspected_at_ = 0;
  double stalled_ = 0;
  double timeout_;
  std::exception_ptr failure_;
  double failing_until_ = 0;
};

}  // namespace collc
