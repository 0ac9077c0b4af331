#include "runtime/core/session.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>

#include "compiler/support/clock.h"
#include "compiler/support/hash.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

/// Waiting has three stages: spin, yield, sleep.
constexpr int kSpinPolls = 2000;
constexpr int kSpinPollsOnNetwork = 50;  ///< each is a system call
constexpr double kYieldSeconds = 2e-3;
/// Stores to shared memory wake nobody, so a sleep is short: a part of the time already waited, up to this.
constexpr double kLongestSleep = 2e-3;
constexpr double kSleepShare = 1.0 / 16;
constexpr double kFirstInspection = 100e-6;
/// The caller may compute between two tests of a call. Only this much of that counts toward the time-out.
constexpr double kLongestAbsence = 0.1;

}  // namespace

BoundPlan::BoundPlan(Plan plan, QueuePool& fabric)
    : plan_(std::move(plan)), fabric_(fabric), executor_(plan_, fabric, fabric.limits()) {
  const auto is_remote = [&](QueueId link) {
    return link && fabric.transport_to(link.peer) != Transport::shm;
  };
  uses_network_ = std::ranges::any_of(
      plan_.lanes, [&](const PlanLane& lane) { return is_remote(lane.in) || is_remote(lane.out); });
}

Session::Session(Bootstrap& bootstrap, SessionOptions options)
    : bootstrap_(bootstrap),
      options_(std::move(options)),
      hosts_(Hosts::discover(bootstrap)),
      peers_(bootstrap, options_.context,
             [this](const Envelope& envelope, const ucx::Arrival& arrival) { dispatch(envelope, arrival); }),
      watch_(peers_, options_.timeout),
      segments_(std::make_shared<LendableSegments>()) {
  bootstrap.require_same("the transport", name_of(options_.transport));
  open_fabric({});
  const bool all_have_drivers =
      std::ranges::count(bootstrap.allgather(has_device_driver() ? "yes" : ""), "yes") == size();
  devices_ = {size(), all_have_drivers && hosts_.nodes.size() == 1 && standard_fabric().shared_bytes() > 0};
}

Session::~Session() {
  try {
    for (const double start = clock_seconds(); !leave();
         peers_.worker().sleep(std::min((clock_seconds() - start) / 4, kLongestSleep))) {
      if (options_.on_idle) options_.on_idle();
    }
  } catch (const std::exception&) {
    // We can wait no longer, but all our calls are over, so no result changes.
  }
  disconnect();
}

bool Session::leave() {
  try {
    return has_left_ = has_left_ || failure_ || watch_.say_goodbye();
  } catch (const RunError&) {
    return has_left_ = true;  // a peer's trouble now changes no result of ours
  }
}

void Session::disconnect() {
  for (QueuePool& fabric : fabrics_) fabric.cancel();
  for (const auto& [id, segment] : *segments_) segment->detach();
  peers_.disconnect();
}

void Session::dispatch(const Envelope& envelope, const ucx::Arrival& arrival) {
  if (!envelope.is_for_link()) return watch_.receive(envelope, arrival);
  if (!failure_)
    fabrics_.at(envelope.fabric).network_link(envelope.source, envelope.link).receive(envelope, arrival);
}

QueuePool& Session::open_fabric(LinkNeeds needs) {
  return fabrics_.emplace_back(
      QueuePool::Surroundings{bootstrap_, peers_, hosts_, *segments_, options_.transport},
      static_cast<int>(fabrics_.size()), needs);
}

std::unique_ptr<BoundPlan> Session::prepare(const Schedule& schedule, int buffering, Placement placement) {
  if (failure_) std::rethrow_exception(failure_);
  if (schedule.rank_count() != size()) {
    throw UsageError(fmt::format("{} is a schedule for {}, but there {} {}",
                                 to_string(FileLine{schedule.place.file}),
                                 counted(schedule.rank_count(), "rank"), size() == 1 ? "is" : "are", size()));
  }
  const PlanShape shape = shape_of(schedule, buffering, placement);
  const auto suitable =
      std::ranges::find_if(fabrics_, [&](const QueuePool& fabric) { return fabric.suits(shape); });
  if (suitable == fabrics_.end() && options_.before_blocking) options_.before_blocking();
  std::unique_ptr<BoundPlan> routine;
  set_up([&] {
    QueuePool& fabric =
        suitable != fabrics_.end() ? *suitable : open_fabric(fabrics_.back().needs().with(shape));
    routine = std::make_unique<BoundPlan>(make_plan(schedule, shape, rank(), placement), fabric);
  });
  return routine;
}

void Session::set_up(const std::function<void()>& action) {
  if (failure_) std::rethrow_exception(failure_);
  try {
    action();
  } catch (const RunError&) {
    if (!failure_ && !bootstrap_.is_agreed(std::current_exception())) fail();
    throw;
  }
}

void Session::start(BoundPlan& routine, const Call& call) {
  if (failure_) std::rethrow_exception(failure_);
  device_call_ = DeviceCall::make_if_needed(routine.plan_, call, stream_, devices_);
  try {
    routine.executor_.trace_to(tracer_);
    device_call_
        ? device_call_->start({routine.executor_, routine.fabric_, memory_, tracer_}, watch_.next_call())
        : routine.executor_.start(call, watch_.next_call(), memory_);
  } catch (...) {
    fail();
  }
  watch_.begin_call(device_call_ ? signature_of(routine.plan_, call, watch_.next_call())
                                 : routine.executor_.signature());
  running_ = &routine;
  stall_.polls = 0;
}

bool Session::poll() {
  BoundPlan& routine = *running_;
  const bool moved = device_call_ ? device_call_->progress() : routine.executor_.progress();
  if ((device_call_ ? device_call_->done() : routine.executor_.done()) &&
      (!routine.uses_network_ || routine.fabric_.drain())) {
    running_ = nullptr;
    device_call_.reset();
    return true;
  }
  if (moved) stall_.polls = 0;
  if (!routine.uses_network_) return moved;
  // UCX's activity is a reason to look again, but is no progress:
  // it may be just a probe from another stalled rank.
  const bool active = peers_.worker().progress();
  routine.fabric_.move_sends();
  return moved || active;
}

bool Session::test() {
  if (failure_) std::rethrow_exception(failure_);
  try {
    while (running_ != nullptr && poll()) {
    }
    if (running_ == nullptr) return true;
    if (stall_.polls == 0) stall_ = {.polls = 1};
    inspect_stall();
    return false;
  } catch (...) {
    fail();
  }
}

void Session::wait() {
  if (failure_) std::rethrow_exception(failure_);
  try {
    while (running_ != nullptr) {
      if (!poll()) idle();
    }
  } catch (...) {
    fail();
  }
}

void Session::run(BoundPlan& routine, const Call& call) {
  start(routine, call);
  wait();
}

void Session::idle() {
  const bool on_network = running_ == nullptr || running_->uses_network_;
  const int spins = hosts_.oversubscribed ? 0 : on_network ? kSpinPollsOnNetwork : kSpinPolls;
  if (stall_.polls == 0) stall_.since = 0;
  if (stall_.polls <= spins && stall_.polls++ < spins) return;
  const double stalled = inspect_stall();
  if (stalled < kYieldSeconds || (device_call_ && device_call_->waits_for_device())) {
    sched_yield();
  } else {
    peers_.worker().sleep(std::min(stalled * kSleepShare, kLongestSleep));
  }
}

double Session::inspect_stall() {
  const double now = clock_seconds();
  if (stall_.since == 0) {
    stall_.since = now;
    stall_.next_inspection = now + kFirstInspection;
  }
  if (now >= stall_.next_inspection) {
    stall_.since += std::max(0.0, now - stall_.next_inspection - kLongestAbsence);
    stall_.next_inspection = now + kFirstInspection;
    if (options_.on_idle) options_.on_idle();
    peers_.worker().progress();
    watch_.inspect(now - stall_.since, [this] { return waits(); });
  }
  return now - stall_.since;
}

void Session::barrier() {
  if (failure_) std::rethrow_exception(failure_);
  watch_.begin_call(static_cast<CallSignature>(hash_with(0, watch_.next_call())));
  ++barriers_;
  try {
    // Dissemination: after the round at distance d, news of 2d ranks has reached each.
    for (int distance = 1; distance < size(); distance *= 2) {
      peers_.post((rank() + distance) % size(), {.kind = Envelope::Kind::barrier});
      barrier_peer_ = (rank() + size() - distance) % size();
      for (stall_.polls = 0; watch_.barriers_from(barrier_peer_) < barriers_ || !peers_.all_posted();) {
        if (!peers_.worker().progress()) idle();
      }
    }
  } catch (...) {
    fail();
  }
  barrier_peer_ = kNoPeer;
}

FailureDetector::Waits Session::waits() const {
  if (barrier_peer_ != kNoPeer) {
    const int next = (2 * rank() + size() - barrier_peer_) % size();
    const int peer = watch_.barriers_from(barrier_peer_) < barriers_ ? barrier_peer_ : next;
    return {{peer, fmt::format("rank {} waits for rank {} in a barrier", rank(), peer)}};
  }
  if (running_ == nullptr) return {};
  FailureDetector::Waits waits = device_call_ ? device_call_->waits() : running_->executor_.waits();
  for (const int peer : waits.empty() ? running_->fabric_.receivers() : std::vector<int>()) {
    waits.push_back(
        {peer, fmt::format("rank {} waits for its last messages to leave for rank {}", rank(), peer)});
  }
  return waits;
}

void Session::fail() {
  std::string packed = pack_error(std::current_exception());
  if (!watch_.has_heard_of_failure()) packed += describe_waits();
  try {
    throw_packed_error(packed);
  } catch (const Error&) {
    failure_ = std::current_exception();
  }
  running_ = nullptr;
  reports_failure_ = watch_.spread_failure(packed);
  disconnect();
  device_call_.reset();
  std::rethrow_exception(failure_);
}

std::string Session::describe_waits() const {
  constexpr std::size_t kMostShown = 6;
  FailureDetector::Waits all = waits();
  std::stable_partition(all.begin(), all.end(), [&](const Executor::Wait& wait) {
    return wait.peer != kNoPeer && watch_.is_suspect(wait.peer);
  });
  std::string text;
  for (const Executor::Wait& wait : std::span(all).first(std::min(all.size(), kMostShown)))
    text += "\n  " + wait.description;
  if (running_ != nullptr)
    text += fmt::format("\n  in call {}, of {}", watch_.next_call(), printable(running_->plan().name));
  return text;
}

std::shared_ptr<std::byte> Session::allocate(std::size_t bytes) {
  std::shared_ptr<SharedSegment> segment;
  set_up([&] { segment = std::make_shared<SharedSegment>(bootstrap_, peers_, hosts_, bytes); });
  const std::uint32_t id = allocations_++;
  if (segment->is_shared()) (*segments_)[id] = segment.get();
  if (!segment->is_shared()) segment->detach();
  return {segment->own(), [segment, id, registry = segments_](std::byte*) { registry->erase(id); }};
}

}  // namespace collc
