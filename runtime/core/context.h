// What all teams of a process share: the transports, the processes that it knows, plans, workspaces, and the
// one loop that moves every call. It is made on first use and never destroyed, so nothing depends on the
// order in which a program ends.
#pragma once

#include <memory_resource>
#include <unordered_set>

#include "runtime/core/background.h"
#include "runtime/core/biased_mutex.h"
#include "runtime/core/collective_line.h"
#include "runtime/core/election.h"
#include "runtime/core/inquirer.h"
#include "runtime/core/plan_cache.h"
#include "runtime/core/recorder.h"
#include "runtime/core/team_registry.h"
#include "runtime/planner/folder_use.h"
#include "runtime/transport/shm/shm_transport.h"
#include "runtime/transport/ucx/ucx_transport.h"

namespace collc {

/// No two processes ever draw the same.
std::uint64_t random_id();

class Context {
 public:
  /// One lock guards the context, its transports and its teams. A waiting thread moves the calls of all, and
  /// gives the lock up as soon as another wants it.
  class Lock {
   public:
    explicit Lock(Context& context) : context_(context) { context_.mutex_.lock(); }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() { context_.mutex_.unlock(); }

    bool is_wanted() const { return context_.mutex_.is_wanted(); }

    template <class Action>
    void release_during(Action&& action) {
      const auto reacquire = [](Lock* lock) { lock->context_.mutex_.lock(); };
      context_.mutex_.unlock();
      const std::unique_ptr<Lock, decltype(reacquire)> guard(this, reacquire);
      action();
    }

   private:
    Context& context_;
  };

  enum class Activity : std::uint8_t {
    none,
    events,  ///< of UCX's. They are a reason to look again, but may be just a probe from another stalled rank
    progress,
  };

  /// A forked child gets one of its own.
  static Context& instance();
  /// Whether this is a forked child's copy, which must touch nothing that the parent shares with its peers.
  bool is_inherited() const { return is_inherited_; }
  const Process& self() const { return self_; }
  /// For a new team, in which it has this rank.
  Process introduce_as(int rank, int size);
  /// The id of its first team.
  std::uint64_t job() const { return job_; }
  /// Whether control messages need the context's own thread. Any thread may ask.
  bool take_summons() { return is_summoned_.exchange(false) || (shm_ && shm_->take_news_of_posts()); }
  const ProcessLocation& location() const { return location_; }
  ProcessLocation location_with_groups();
  /// For a thread that waits for something else: a peer may need our calls to move before it can join that.
  void poll();
  /// Whether short messages wait for company, which a `poll` would send.
  static bool holds_messages();
  /// If COLLC_PROFILE asks for it, and no earlier team has begun it.
  void begin_recording(const Membership& team, profile::Host host);
  /// Marks the end of the program, if this process records it.
  static void finish_recording();
  /// Compiles without the lock.
  std::shared_ptr<PlanCache> plans_for(const Membership& team, const ScheduleFolder::Pointer& folder);
  const FolderUse& folder_use() const { return folder_use_; }
  /// Waits for messages that our exit could lose. Teams stay usable, for other libraries' destructors.
  void prepare_for_exit();
  bool has_network() const { return has_network_.load(std::memory_order_relaxed); }
  /// It grows while calls drive the network.
  std::uint64_t network_rounds() const { return network_rounds_.load(std::memory_order_relaxed); }
  /// For the context's own thread: runs `action` with the lock, unless the process is exiting.
  template <class Action>
  void visit(Action action) {
    mutex_.visit([&] { is_exiting_ ? void() : action(); });
  }
  /// Runs `action` with the lock, unless that does not come soon: a signal handler may have interrupted its
  /// holder.
  void try_with_lock(const std::function<void()>& action);

  // The rest needs the lock.

  /// Returns the context's own copy.
  const Process& get_to_know(Process process, std::string_view host, const ProcessLocation& location);
  /// Null unless it has been in a team with us.
  const Process* find_process(ProcessId process) const;
  std::vector<const Process*> known_processes() const;
  /// From now on it answers questions, whatever the program does.
  void join_job(std::uint64_t team);
  /// Whether our machine has more processes than processors, so that spinning only keeps a peer from running.
  bool is_oversubscribed() const { return is_oversubscribed_; }
  /// Null if there is none, and then `shm_obstacle` says why.
  ShmTransport* shm() { return shm_ ? &*shm_ : nullptr; }
  const std::string& shm_obstacle() const { return shm_obstacle_; }
  /// Each transport has a worker of its own, since a feature that UCX is asked for rules out devices. The
  /// first team to use it decides the rest of its needs. Starting throws RunError.
  UcxTransport& start_ucx(const ucx::Context::Needs& needs);
  UcxTransport& ucx(Transport transport) { return ucx_.at(transport); }
  /// Has UCX's next event ring the doorbell. False if there is one already.
  bool arm_network();
  /// Whether every device of the network has such events.
  bool network_wakes_sleepers() const;
  /// Where COLLC_NETWORK has our host, once a team has settled that.
  std::optional<int>& model_host() { return model_host_; }
  /// To the processes for which a team has measured it.
  std::unordered_map<ProcessId, double>& latencies() { return latencies_; }
  Doorbell& doorbell() { return shm_ ? shm_->doorbell() : private_doorbell_; }

  const TeamRegistry& teams() const { return teams_; }
  void add(Team& team);
  void remove(Team& team);
  /// It has work until it says otherwise.
  void activate(Team& team) { active_.push_back(&team); }
  const std::vector<Team*>& active_teams() const { return active_; }

  std::unique_ptr<HostMemory> take_memory();
  void give_back(std::unique_ptr<HostMemory> memory);

  /// Does what the calls of all teams can do now.
  Activity progress(Mover mover);
  /// Before a call returns to the program: sends what has been gathered, and leaves what cannot go yet to the
  /// context's own thread.
  void flush() {
    if (shm_) shm_->wake_peers();
    if (has_network()) flush_network();
  }
  /// Null unless the process is recorded.
  Recorder* recorder() { return recorder_.get(); }
  Background& background() { return background_; }
  /// Returns whether some message has yet to leave. It does not throw.
  bool drive_network();
  /// Gives back what has been idle since the last time, and returns the time. It does not throw.
  double trim();
  bool is_exiting() const { return is_exiting_; }
  /// With the exception that is being handled, if it concerns no team in particular.
  void fail_active_teams();
  void note_failure() { has_failed_team_ = true; }
  bool is_using_network() const { return is_using_network_; }
  /// For when nothing moves: handles control messages, and has every active team look for failures.
  void inspect(double now);
  double last_inspection() const { return last_inspection_; }
  /// Until the doorbell rings. The caller has armed it, and then found nothing to do.
  void sleep(Lock& lock, Doorbell::Armed armed, double seconds);
  /// What this thread has just done may be what another one sleeps for.
  void wake_sleepers() {
    if (sleepers_ > 0) doorbell().ring();
  }

  // context_posts.cc

  /// For control messages. Null if there is none.
  Peer* way_to(ProcessId process);
  void send_posts();
  /// Has the context's own thread `attend` soon.
  void summon() { is_summoned_ = true; }
  /// Handles control messages while the program is in no call. Returns whether more may follow at once. It
  /// does not throw.
  bool attend();
  FlightLog& flight_log() { return *flight_log_; }
  /// Null unless it is this process, or shares memory with it.
  const FlightLog* flight_log_of(ProcessId process);
  Inquirer& inquirer() { return inquirer_; }
  BallotBox& ballot_box() { return ballot_box_; }

 private:
  Context();

  /// Calls it for every one.
  bool any_ucx(bool (UcxTransport::*action)());
  [[gnu::noinline]] void flush_network();
  const char* keep_name(std::string_view name);
  /// Returns whether anything has come.
  bool exchange_posts();
  void deliver(const Posted& posted);
  void see_messages_off();
  /// Drives the transports while `is_needed` holds, but no longer than `seconds`.
  void linger(double seconds, const std::function<bool()>& is_needed);

  BiasedMutex mutex_;
  int sleepers_ = 0;
  bool is_inherited_ = false;
  bool is_using_network_ = false;
  bool is_exiting_ = false;
  bool has_failed_team_ = false;
  bool has_used_memory_ = false;  ///< since the last trimming
  double exit_timeout_ = 0;       ///< of the latest team
  std::atomic<bool> has_network_ = false;
  std::atomic<std::uint64_t> network_rounds_ = 0;
  std::vector<Team*> active_;
  std::vector<std::unique_ptr<HostMemory>> idle_memory_;
  double last_inspection_ = 0;

  Process self_{};
  std::atomic<std::uint64_t> job_ = 0;
  std::unordered_set<Process, Process::ById, Process::ById> processes_;
  std::pmr::monotonic_buffer_resource host_names_;
  ProcessLocation location_ = ProcessLocation::own();
  std::optional<ProcessLocation> location_with_groups_;
  int processes_here_ = 0;  ///< on this machine, of those that we know
  cpu_set_t processors_here_{};
  std::atomic<bool> is_oversubscribed_ = false;
  TeamRegistry teams_;
  LruCache<std::uint64_t, std::shared_ptr<PlanCache>> plan_caches_;
  FolderUse folder_use_;

  Inbox inbox_;
  std::atomic<bool> is_summoned_ = false;
  MessageAssembly assembly_;
  Inquirer inquirer_{*this};
  BallotBox ballot_box_;
  FlightLog* flight_log_ = nullptr;
  Doorbell private_doorbell_{};
  std::optional<ShmTransport> shm_;
  std::string shm_obstacle_;
  std::map<Transport, UcxTransport> ucx_;
  std::optional<int> model_host_;
  std::unordered_map<ProcessId, double> latencies_;
  std::unique_ptr<Recorder> recorder_;
  Background background_{*this};
};

}  // namespace collc
