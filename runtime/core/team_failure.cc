// How a team finds, describes and ends in a failure. Other teams go on.
#include <thread>

#include "compiler/support/clock.h"
#include "runtime/core/team.h"

namespace collc {
namespace {

/// The caller may compute between two tests of a call. Only this much of that counts toward the time-out.
constexpr double kLongestAbsence = 1.25 * Team::kLongestInspectionInterval;
/// A sender that waits for a late receiver has the time to copy what it has lent, and may then leave.
constexpr double kLongestLoan = 500e-6;

}  // namespace

double Team::timeout() const {
  const double own =
      line_.empty() ? options_.timeout : line_.oldest().options.timeout.value_or(options_.timeout);
  return patience_ > 0 && (own == 0 || patience_ < own) ? patience_ : own;
}

double Team::inspection_interval() const {
  if (is_failing_) return SharedFailure::kGraceSeconds / 10;
  return timeout() > 0 ? std::min(timeout() / 32, kLongestInspectionInterval) : kLongestInspectionInterval;
}

void Team::inspect(double now) {
  const double seconds = std::min(now - std::exchange(inspected_at_, now), kLongestAbsence);
  if (has_messages()) messenger_->inspect(seconds, patience_ > 0 ? patience_ : options_.timeout);
  if (failure_) return;
  stalled_ = line_.take_movement() || line_.empty() ? 0 : stalled_ + seconds;
  try {
    if (options_.check_for_interruption) options_.check_for_interruption();
    line_.offer_room();
    if (stalled_ > kLongestLoan && !context_.is_oversubscribed()) line_.recall_sends();
    detector_.inspect(
        stalled_, timeout(), [this] { return awaited_ranks(); }, [this] { return standing_in_oldest(); });
  } catch (const std::exception&) {
    fail();
  }
}

void Team::receive(const ControlMessage& message) {
  const ControlMessage::Header& header = message.header;
  const bool is_abort = header.kind == ControlMessage::Kind::abort;
  if (failure_) {
    failure_->receive(message);
  } else if (is_abort) {
    begin_failing(std::make_unique<SharedFailure>(queues_, options_, message));
  }
  if (is_abort && header.ends_messages) end_messages();
  try {
    if (!failure_ || header.kind == ControlMessage::Kind::goodbye) detector_.receive(message);
  } catch (const std::exception&) {
    fail();
  }
}

void Team::begin_failing(std::unique_ptr<SharedFailure> failure) {
  failure_ = std::move(failure);
  is_failing_ = true;
  line_.recall_sends();
  activate();
  context_.note_failure();
  if (!failure_->spread()) context_.summon();
  context_.send_posts();
  context_.wake_sleepers();
}

void Team::fail() {
  if (failure_) return;
  SharedFailure::Scene scene;
  if (!line_.empty()) {
    scene.call = describe_oldest();
    scene.waits = line_.oldest().execution.waits();
  }
  begin_failing(
      std::make_unique<SharedFailure>(queues_, options_, std::current_exception(), std::move(scene)));
}

void Team::throw_failure() {
  while (!failure_->spread()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    context_.attend();
  }
  std::rethrow_exception(failure_->error());
}

void Team::end_messages() {
  is_aborted_ = true;
  if (messenger_) messenger_->abandon(failure_->error());
  context_.wake_sleepers();
}

void Team::abort() {
  const Context::Lock lock(own_context());
  try {
    throw AbortedError("the communicator was aborted");
  } catch (const std::exception&) {
    fail();
  }
  end_messages();
  context_.flush();
}

void Team::fail(const Task* awaited) {
  const auto* message = dynamic_cast<const MessageTask*>(awaited);
  message != nullptr ? messenger_->abandon(*message, std::current_exception()) : fail();
}

void Team::fail_messages() {
  if (messenger_) messenger_->abandon(std::current_exception());
}

bool Team::finish_failing() {
  if (!failure_->is_over() || (!is_failing_ && line_.empty())) return false;
  is_failing_ = false;
  line_.abandon(failure_->error());
  return true;
}

Departure Team::say_goodbye() {
  if (failure_) failure_->spread(true);
  const bool failed = line_.has_unfinished();
  return options_.is_guest && !failed ? detector_.departure(false) : detector_.say_goodbye(failed);
}

Team::~Team() {
  if (line_.empty() && !has_messages()) return;
  const std::exception_ptr error =
      failure_ ? failure_->error()
               : std::make_exception_ptr(RunError("the communicator was destroyed before the call ended"));
  line_.recall_sends();
  line_.abandon(error);
  if (messenger_) messenger_->abandon(error);
}

std::string Team::describe_oldest() const {
  const CollectiveTask& oldest = line_.oldest();
  CallNote note{};
  note.set(oldest.execution.label(), membership_.id, oldest.number, oldest.execution.call());
  return note.describe(membership_.name());
}

std::set<int> Team::awaited_ranks() const {
  std::set<int> ranks;
  for (const Executor::Wait& wait : line_.oldest().execution.waits()) ranks.insert(wait.peer);
  ranks.erase(kNoPeer);
  return ranks;
}

Standing Team::standing_in_oldest() const {
  constexpr std::size_t kMostSteps = 8;  // an alltoall may wait for thousands
  Standing standing{Standing::State::waiting, describe_oldest(), stalled_};
  const char* numbering = membership_.has_world_ranks() ? "" : "by the communicator's own ranks, ";
  for (const auto& [peer, step] : line_.oldest().execution.waits()) {
    if (peer == kNoPeer) continue;
    const bool has_room = standing.awaited.size() < kMostSteps;
    standing.awaited.try_emplace(membership_.processes[peer]->id, membership_.world_rank(peer),
                                 has_room ? numbering + step : "");
  }
  return standing;
}

Standing Team::standing() {
  // A call that nobody waits for or tests holds up its peers, and so its rank counts as away.
  constexpr double kLongestBetweenTests = 0.5;
  const bool is_attended = !failure_ && !line_.empty() &&
                           (line_.has_waiters() || clock_seconds() < inspected_at_ + kLongestBetweenTests);
  if (!is_attended) return has_messages() ? messenger_->standing() : Standing{Standing::State::away};
  if (line_.has_moved() || stalled_ == 0) return {Standing::State::busy, describe_oldest()};
  return standing_in_oldest();
}

}  // namespace collc
