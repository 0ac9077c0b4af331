#include "runtime/core/context.h"

#include <pthread.h>
#include <sys/random.h>
#include <unistd.h>

#include <cstdio>
#include <limits>
#include <thread>

#include "collc/error.h"
#include "compiler/support/clock.h"
#include "compiler/support/environment.h"
#include "runtime/core/job_name.h"
#include "runtime/core/team.h"
#include "runtime/transport/ucx/memory_events.h"

namespace collc {
namespace {

/// Shapes whose plans are kept although no team has them at the moment.
constexpr std::size_t kMostPlanCaches = 64;
/// Each may have grown to the limit for staging.
constexpr std::size_t kMostIdleWorkspaces = 4;
/// For a goodbye to leave. It takes that long only if the connection is new, and the peer busy elsewhere.
constexpr double kGoodbyeSeconds = 0.02;
constexpr double kInspectionSeconds = 100e-6;
/// After this long, an exit says what it waits for. After a failure it waits no longer.
constexpr double kExitSeconds = 2;

std::atomic<Context*> current = nullptr;
std::atomic<bool> is_holding_messages = false;

/// It runs after the program's own exit handlers and static destructors, which may still make calls.
[[gnu::destructor]] void at_exit() {
  try {
    if (Context* context = current.load()) context->prepare_for_exit();
  } catch (const std::exception&) {
    // All our calls are over, so no result of ours changes.
  }
}

}  // namespace

std::uint64_t random_id() {
  std::uint64_t random = 0;
  if (getrandom(&random, sizeof(random), GRND_NONBLOCK) == sizeof(random)) return random;
  static std::atomic<std::uint64_t> drawn = 0;  // for a kernel that has no randomness to give
  return hash_with(getpid(), std::chrono::system_clock::now().time_since_epoch().count(), drawn++);
}

Context& Context::instance() {
  if (Context* context = current.load()) return *context;
  static std::mutex making;
  const std::lock_guard lock(making);
  static const int registered = pthread_atfork(nullptr, nullptr, [] {
    if (Context* parents = current.exchange(nullptr)) parents->is_inherited_ = true;
  });
  if (registered != 0) throw std::bad_alloc();
  if (current.load() == nullptr) current = new Context;
  return *current.load();
}

Context::Context() : plan_caches_(kMostPlanCaches) {
  self_ = {.id = random_id(), .segment = -1, .has_device_driver = has_device_driver(), .pid = getpid()};
  self_.host = keep_name(own_host_name());
  try {
    if (!ucx::settings_allow_shared_memory()) throw RunError("UCX_TLS leaves it out");
    self_.segment = shm_.emplace(self_.id).segment_id();
  } catch (const RunError& error) {
    shm_obstacle_ = error.what();
  }
  static_assert(sizeof(FlightLog) <= SegmentHeader::kExhibitBytes);
  flight_log_ = shm_ ? reinterpret_cast<FlightLog*>(shm_->exhibit()) : new FlightLog();
}

Process Context::introduce_as(int rank, int size) {
  const Lock lock(*this);
  if (self_.world_rank < 0) self_.world_rank = launchers_rank(size).value_or(rank);
  return self_;
}

void Context::join_job(std::uint64_t team) {
  if (job_ == 0) job_ = team;
  if (processes_.size() > 1) background_.keep_house();
}

const Process* Context::find_process(ProcessId process) const {
  const auto known = processes_.find(process);
  return known != processes_.end() ? &*known : nullptr;
}

std::vector<const Process*> Context::known_processes() const {
  std::vector<const Process*> known;
  known.reserve(processes_.size());
  for (const Process& process : processes_) known.push_back(&process);
  return known;
}

const char* Context::keep_name(std::string_view name) {
  auto* kept = static_cast<char*>(host_names_.allocate(name.size() + 1, 1));
  kept[name.copy(kept, name.size())] = '\0';
  return kept;
}

const Process& Context::get_to_know(Process process, std::string_view host, const ProcessLocation& location) {
  if (const Process* known = find_process(process.id)) return *known;
  if (location.kernel == location_.kernel) {
    CPU_OR(&processors_here_, &processors_here_, &location.processors);
    is_oversubscribed_ = ++processes_here_ > CPU_COUNT(&processors_here_);
  }
  process.host = keep_name(host);
  return *processes_.insert(process).first;
}

ProcessLocation Context::location_with_groups() {
  const Lock lock(*this);
  if (!location_with_groups_) location_with_groups_.emplace(location_).find_groups();
  return *location_with_groups_;
}

UcxTransport& Context::start_ucx(const ucx::Context::Needs& needs) {
  ucx::share_memory_events();
  UcxTransport& ucx = ucx_.try_emplace(needs.transport, self_.id, needs, inbox_).first->second;
  has_network_ = true;
  background_.keep_house();
  return ucx;
}

bool Context::any_ucx(bool (UcxTransport::*action)()) {
  bool any = false;
  for (auto& [transport, ucx] : ucx_) any |= (ucx.*action)();
  return any;
}

bool Context::arm_network() {
  return std::ranges::all_of(ucx_, [&](auto& entry) { return entry.second.arm(doorbell()); });
}

bool Context::network_wakes_sleepers() const {
  return std::ranges::all_of(ucx_, [](const auto& entry) { return entry.second.wakes_sleepers(); });
}

void Context::begin_recording(const Membership& team, profile::Host host) {
  const std::string directory = environment_variable("COLLC_PROFILE");
  const Lock lock(*this);
  if (!directory.empty() && !recorder_) recorder_ = std::make_unique<Recorder>(directory, team, host);
}

void Context::finish_recording() {
  if (Context* context = current.load()) {
    const Lock lock(*context);
    if (context->recorder_) context->recorder_->finish();
  }
}

std::shared_ptr<PlanCache> Context::plans_for(const Membership& team, const ScheduleFolder::Pointer& folder) {
  JobLayout layout = team.layout();
  if (!folder) layout.host_names = {};  // only tables ask for them
  const std::uint64_t id = PlanCache::identify(layout, team.rank, folder.get(), team.model);
  Lock lock(*this);
  if (const auto* known = plan_caches_.find(id)) return *known;
  std::shared_ptr<PlanCache> made;
  lock.release_during(
      [&] { made = std::make_shared<PlanCache>(layout, team.host_group(), folder, team.model); });
  folder_use_.add(made->found_in_folder());
  return plan_caches_.insert(id, std::move(made));
}

void Context::add(Team& team) {
  exit_timeout_ = team.options().timeout;
  teams_.add(team.membership().member(team.rank()), team);
}

void Context::remove(Team& team) {
  teams_.remove(team.say_goodbye());
  std::erase(active_, &team);
  if (shm_ && !team.options().is_guest) background_.keep_house();
  if (team.membership().wire == Wire::none) return;
  exchange_posts();
  linger(kGoodbyeSeconds, [&] { return any_ucx(&UcxTransport::has_unsent_posts); });
}

std::unique_ptr<HostMemory> Context::take_memory() {
  if (!std::exchange(has_used_memory_, true)) background_.keep_house();
  if (idle_memory_.empty()) return std::make_unique<HostMemory>();
  std::unique_ptr<HostMemory> memory = std::move(idle_memory_.back());
  idle_memory_.pop_back();
  return memory;
}

void Context::give_back(std::unique_ptr<HostMemory> memory) {
  if (memory && idle_memory_.size() < kMostIdleWorkspaces) idle_memory_.push_back(std::move(memory));
}

Context::Activity Context::progress(Mover mover) {
  bool moved = false;
  is_using_network_ = false;
  for (std::size_t i = 0; i < active_.size();) {
    Team& team = *active_[i];
    moved |= team.advance(mover);
    if (team.is_active()) {
      is_using_network_ |= team.is_using_network();
      ++i;
    } else {
      active_[i] = active_.back();
      active_.pop_back();
    }
  }
  if (shm_) {
    moved |= shm_->progress();
    shm_->wake_peers();
  }
  const bool had_events = is_using_network_ && any_ucx(&UcxTransport::progress);
  if (is_using_network_) network_rounds_.store(network_rounds() + 1, std::memory_order_relaxed);
  if (!moved && !had_events) return Activity::none;
  if (had_events && !inbox_.empty()) summon();  // a call that never stalls would not look
  wake_sleepers();
  return moved ? Activity::progress : Activity::events;
}

void Context::flush_network() {
  constexpr double kLongestWithoutThread = 60;
  const bool has_left_some = any_ucx(&UcxTransport::end_call);
  is_holding_messages.store(any_ucx(&UcxTransport::is_holding), std::memory_order_relaxed);
  if (has_left_some && !background_.drain_network())
    linger(kLongestWithoutThread, [&] { return any_ucx(&UcxTransport::has_undrained); });
}

void Context::fail_active_teams() {
  for (Team* team : std::vector(active_)) {
    team->fail();
    team->fail_messages();
  }
}

bool Context::drive_network() {
  constexpr int kMostRounds = 64;
  try {
    for (int round = 0; round < kMostRounds && any_ucx(&UcxTransport::progress); ++round) wake_sleepers();
    return any_ucx(&UcxTransport::has_undrained);
  } catch (const std::exception&) {
    fail_active_teams();
    return false;
  }
}

double Context::trim() {
  try {
    if (!std::exchange(has_used_memory_, false)) std::ranges::for_each(idle_memory_, &HostMemory::discard);
    inquirer_.forget_old_replies();
    for (auto& [transport, ucx] : ucx_) ucx.trim();
    if (shm_) shm_->trim();
    if (shm_) shm_->forget_lost_peers([&](ProcessId process) { return teams_.have_process(process); });
  } catch (const std::exception&) {
    // The memory stays.
  }
  return clock_seconds();
}

void Context::sleep(Lock& lock, Doorbell::Armed armed, double seconds) {
  ++sleepers_;
  const auto count_out = [](int* sleepers) { --*sleepers; };
  const std::unique_ptr<int, decltype(count_out)> guard(&sleepers_, count_out);
  lock.release_during([&] { doorbell().wait(armed, seconds); });
}

bool Context::holds_messages() { return is_holding_messages.load(std::memory_order_relaxed); }

void Context::poll() {
  const Lock lock(*this);
  if (holds_messages() && is_holding_messages.exchange(false)) drive_network();
  if (active_.empty()) return;
  try {
    while (progress(Mover::caller) != Activity::none && !active_.empty() && !lock.is_wanted()) {
    }
    if (const double now = clock_seconds(); now > last_inspection_ + kInspectionSeconds) inspect(now);
    flush();
  } catch (const std::exception&) {
    fail_active_teams();
  }
}

void Context::linger(double seconds, const std::function<bool()>& is_needed) {
  constexpr double kYieldSeconds = 1e-3;
  for (const double start = clock_seconds(); is_needed() && clock_seconds() < start + seconds;
       exchange_posts()) {
    clock_seconds() < start + kYieldSeconds ? std::this_thread::yield()
                                            : std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

void Context::try_with_lock(const std::function<void()>& action) {
  if (!mutex_.try_lock_for(kGoodbyeSeconds)) return;
  const std::lock_guard lock(mutex_, std::adopt_lock);
  action();
}

void Context::prepare_for_exit() {
  try_with_lock([this] {
    is_exiting_ = true;
    if (recorder_) {
      recorder_->finish();
      recorder_->close();
    }
    if (const auto warning = folder_use_.warning(); warning && self_.world_rank == 0)
      std::fprintf(stderr, "collc: warning: COLLC_SCHEDULES: %s\n", warning->c_str());
    see_messages_off();
  });
}

void Context::see_messages_off() {
  // UCX 1.13 aborts if it finds the peer of a connection gone that it has yet to set up.
  if (std::ranges::none_of(ucx_, [](const auto& entry) { return entry.second.has_had_queues(); })) return;
  for (auto& [transport, ucx] : ucx_) ucx.announce_exit();
  exchange_posts();
  const auto is_needed = [&] { return any_ucx(&UcxTransport::must_outlive_messages); };
  linger(kExitSeconds, is_needed);
  if (has_failed_team_ || !is_needed()) return;
  std::fputs("collc: this process waits to exit until its last messages have arrived on other hosts\n",
             stderr);
  linger(exit_timeout_ > 0 ? exit_timeout_ : std::numeric_limits<double>::infinity(), is_needed);
  if (!is_needed()) return;
  std::fputs("collc: error: timed out at exit, so this process's last messages may be lost\n", stderr);
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace collc
