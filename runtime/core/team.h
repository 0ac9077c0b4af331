// An id and a list of ranks within the process's context. Every front end makes its calls through one.
#pragma once

#include "runtime/core/collective_line.h"
#include "runtime/core/context.h"
#include "runtime/core/dispatcher.h"
#include "runtime/core/messenger.h"
#include "runtime/core/shared_failure.h"
#include "runtime/engine/collective_args.h"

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
  bool moves_in_background = false;  ///< whether its calls advance outside the program's own
  bool is_the_programs = true;       ///< a profile leaves out what we send for our own needs
  /// Called with the context's lock while a collective waits. What it throws fails the team.
  std::function<void()> check_for_interruption{};
};

/// One thread at a time may start its collectives. After one has failed, every further one throws that error
/// again. Sends and receives go on, unless it has been aborted.
class Team {
 public:
  /// Destroying a team waits for no peer.
  struct Leave {
    void operator()(Team* team) const noexcept;
  };
  using Owner = std::unique_ptr<Team, Leave>;

  static constexpr std::optional<double> kUsualTimeout{};

  /// Collective. The bootstrap behind `ranks` is not needed afterwards.
  static Owner connect(Consensus& ranks, TeamOptions options);
  /// Sends nothing, so the caller must know that all ranks have the same `folder`. Throws on all of them if
  /// a schedule for their number is wrong.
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
  /// It needs the context's lock.
  const PlanCache& plans() const { return dispatcher_->plans(); }
  /// Of the last automatic choice.
  const Rule& last_rule() const { return *last_rule_; }
  /// All ranks call it in the same order. Those of a host that give the same `name` load and verify it only
  /// once.
  RankSchedule load(std::string_view name, const std::function<Schedule()>& make) {
    return membership_.host_group().share(hash_text(hash_with(membership_.id, ++loads_), name), make);
  }
  std::shared_ptr<BoundPlan> bind(const RankSchedule& schedule, Placement placement, bool uneven = false);
  std::shared_ptr<BoundPlan> bind(Plan plan);

  /// They never block, and keep a copy of the call's counts and operator. With no plan, a collective takes
  /// the automatic choice. They throw UsageError, with nothing begun, for arguments that are wrong.
  Task::Pointer start(const CollectiveArgs& args, TaskOptions options = {});
  Task::Pointer start(const CollectiveCall& collective, TaskOptions options = {});
  Task::Pointer start(BoundPlan& bound, const Call& call, TaskOptions options = {});
  std::shared_ptr<MessageTask> start(const MessageArgs& args, TaskOptions options = {});
  /// Makes the automatic choice now, so that a later start cannot be refused. Throws as that would.
  void plan(const CollectiveArgs& args);
  void plan(const CollectiveCall& collective);

  /// `start` and `wait`.
  void run(const CollectiveArgs& args, const std::optional<double>& timeout = kUsualTimeout);
  void run(const CollectiveCall& collective, const std::optional<double>& timeout = kUsualTimeout);
  void run(BoundPlan& bound, const Call& call);
  CollectiveCall barrier_call() {
    // Barriers that are under way together would wait for each other if they shared a token.
    std::byte* token = &barrier_tokens_[line_.started() % barrier_tokens_.size()];
    return {CollectiveKind::barrier, 0, Placement::in_place, {token, token, 1, kBarrierType, kBarrierOp}};
  }
  void barrier() { run(barrier_call()); }

  /// Whether it has finished. `test` and `wait` throw the task's error.
  bool test(Task& task);
  void wait(Task& task);
  /// Has the caller's stream wait for a collective on its device, which the context's thread then moves.
  /// False, with nothing done, if only the host can wait for it.
  bool wait_in_stream(const Task::Pointer& task, void* stream);
  /// Until no stream waits for this team.
  void finish_streamed_calls();
  /// Whether it has settled before `gives_up`. Several threads may wait so at once.
  bool wait_unless(Task& task, const std::function<bool()>& gives_up);
  /// Tells a profile that the program needs the task to have ended, as `wait` and `test` do.
  void note_wait(Task& task);
  /// For a program on its way out, whose peers may never join: a stall of `seconds` fails the call.
  void wait_impatiently(Task& task, double seconds);
  void set_timeout(double seconds);
  void set_timeout(Task& task, double seconds);

  std::uint64_t calls_started() const { return line_.started(); }
  /// Calls on device memory follow the work that is in this stream when they start.
  void set_stream(void* stream) { stream_ = stream; }
  void trace_to(Tracer* tracer) { tracer_ = tracer; }
  /// Any thread may call it, and it waits for nothing. All calls of all ranks fail, now and from now on.
  void abort();
  /// Throws UsageError in a forked child.
  Context& own_context() const;

  // The rest is for the context and its waiters, who hold its lock.

  /// So that lost peers are noticed although they wake nobody.
  static constexpr double kLongestInspectionInterval = 0.1;

  QueuePool& queues() { return queues_; }
  bool moves_in_background() const { return options_.moves_in_background || has_streamed_calls(); }
  bool is_active() const { return is_active_; }
  bool is_using_network() const {
    return failure_ || has_messages() ? membership_.wire != Wire::none : line_.uses_network();
  }
  bool waits_for_device() const {
    return line_.waits_for_device() || (has_messages() && messenger_->waits_for_device());
  }
  double inspection_interval() const;
  /// Whether anything moved. This, `inspect` and `receive` do not throw: an error fails the team.
  bool advance(Mover mover);
  void inspect(double now);
  void receive(const ControlMessage& message);
  /// Fails the collectives for good, with the exception that is being handled.
  [[gnu::noinline]] void fail();
  /// A send or a receive fails alone.
  [[gnu::noinline]] void fail(const Task* awaited);
  [[gnu::noinline]] void fail_messages();
  /// Whether the others have been told of any failure.
  bool spread_failure() { return !failure_ || failure_->spread(); }
  Departure say_goodbye();
  /// In this team's calls.
  Standing standing();
  /// As the error has it, if there is one.
  int absent_rank() const { return failure_ ? failure_->absent_rank() : RunError::kNoRank; }
  bool is_gone(int peer) { return detector_.absence_of(peer).has_value(); }
  /// All ranks count alike.
  std::uint64_t next_election() { return hash_with(membership_.id, ++elections_, size()); }

 private:
  static inline const std::exception_ptr kNoError{};

  Team(Context& context, Membership membership, TeamOptions options, std::shared_ptr<PlanCache> plans);
  ~Team();

  bool has_streamed_calls() const { return last_streamed_ && !last_streamed_->is_settled(); }
  bool has_messages() const { return messenger_ && messenger_->is_busy(); }
  template <class Action>
  decltype(auto) fail_on_run_error(Action&& action);
  BoundPlan& choose(const CollectiveCall& collective);
  /// Throws UsageError if the plan cannot serve the call.
  BoundPlan& fit(BoundPlan& bound, const Call& call);
  [[gnu::noinline]] BoundPlan& fit_unusual(BoundPlan& bound, const Call& call);
  void prepare(CollectiveTask& task);
  void activate();
  void note_started(Context::Lock& lock, Task& task, bool is_urgent);
  Task::Pointer start(Context::Lock& lock, BoundPlan& bound, const Call& call, TaskOptions options);
  void run(Context::Lock& lock, BoundPlan& bound, const Call& call, const std::optional<double>& timeout);
  /// How far a blocking call has come without a task, and the error that it has `met`, if any.
  enum class Stage : std::uint8_t { among_others, alone, begun };
  [[gnu::noinline]] void run_as_task(Context::Lock& lock, BoundPlan& bound, const Call& call,
                                     const std::optional<double>& timeout, Stage stage,
                                     const std::exception_ptr& met = kNoError);
  [[gnu::noinline]] void wait(Context::Lock& lock, Task& task);
  [[gnu::noinline]] bool finish_failing();
  /// `collective` is null unless the plan is the automatic choice. They are for a team that has a recorder.
  Recorder::CallNumber record(const BoundPlan& bound, const Call& call, const CollectiveCall* collective,
                              bool blocks);
  std::uint32_t recorded_group();
  [[gnu::noinline]] void run_recorded(Context::Lock& lock, BoundPlan& bound, const Call& call,
                                      const CollectiveCall* collective, const std::optional<double>& timeout);
  Task::Pointer start_recorded(Context::Lock& lock, BoundPlan& bound, const Call& call,
                               const CollectiveCall* collective, TaskOptions options);
  void record_start(MessageTask& task);
  void record_wait(Task& task);
  double timeout() const;
  void require_no_failure() {
    if (failure_) throw_failure();
  }
  /// Once the error is whole: with the other side's story, and the place of the flight record.
  [[noreturn, gnu::noinline]] void throw_failure();
  void begin_failing(std::unique_ptr<SharedFailure> failure);
  void end_messages();
  std::string describe_oldest() const;
  std::set<int> awaited_ranks() const;
  Standing standing_in_oldest() const;

  Context& context_;
  Membership membership_;
  TeamOptions options_;
  QueuePool queues_;
  FailureDetector detector_;
  std::optional<Dispatcher> dispatcher_;
  CollectiveLine line_{queues_, detector_, context_.flight_log()};
  std::unique_ptr<Messenger> messenger_;
  const Rule* last_rule_ = nullptr;
  std::uint64_t loads_ = 0;
  std::uint64_t elections_ = 0;
  bool has_device_driver_;
  DeviceTeam devices_;
  void* stream_ = nullptr;
  std::shared_ptr<CollectiveTask> last_streamed_;
  Tracer* tracer_ = nullptr;
  Recorder* recorder_;
  std::optional<std::uint32_t> recorded_group_;
  std::array<std::byte, 64> barrier_tokens_{};
  bool is_active_ = false;

  double inspected_at_ = 0;
  double stalled_ = 0;   ///< the oldest collective has
  double patience_ = 0;  ///< in place of any longer time-out, unless it is 0
  std::unique_ptr<SharedFailure> failure_;
  bool is_failing_ = false;  ///< until the failed calls have been given up
  bool is_aborted_ = false;
};

}  // namespace collc
