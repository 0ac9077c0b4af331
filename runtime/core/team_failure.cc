// How a team finds, describes and ends in a failure. Other teams go on.
#include <fmt/core.h>

#include "compiler/support/clock.h"
#include "compiler/support/text.h"
#include "runtime/core/team.h"

namespace collc {
namespace {

/// For the error to reach the others, for their own to reach us, and for sends to leave the caller's buffers.
constexpr double kFailingSeconds = 0.1;
/// The caller may compute between two tests of a call. Only this much of that counts toward the time-out.
constexpr double kLongestAbsence = 1.25 * Team::kLongestInspectionInterval;

}  // namespace

bool Team::has_failed() const {
  const Context::Lock lock(context_);
  return failure_ != nullptr;
}

bool Team::reports_failure() const {
  const Context::Lock lock(context_);
  return detector_.is_first_to_fail();
}

double Team::inspection_interval() const {
  if (failure_) return kFailingSeconds / 10;
  return timeout_ > 0 ? std::min(timeout_ / 32, kLongestInspectionInterval) : kLongestInspectionInterval;
}

void Team::inspect(double now) {
  if (failure_) return;
  stalled_ = std::exchange(has_moved_, false) ? 0 : stalled_ + std::min(now - inspected_at_, kLongestAbsence);
  inspected_at_ = now;
  try {
    queues_.offer_room();
    detector_.inspect(stalled_, timeout_, [this] {
      running_->executor.forget_complete_sends();
      return waits();
    });
  } catch (const std::exception&) {
    fail();
  }
}

void Team::receive(const ControlMessage& message) {
  try {
    detector_.receive(message);
  } catch (const std::exception&) {
    fail();
  }
}

void Team::fail() {
  if (failure_) return;
  std::string packed = pack_error(std::current_exception());
  if (!detector_.has_heard_of_failure()) packed += describe_waits();
  try {
    throw_packed_error(packed);
  } catch (const Error&) {
    failure_ = std::current_exception();
  }
  failing_until_ = clock_seconds() + kFailingSeconds;
  if (is_active_) running_->executor.recall_sends();
  if (!std::exchange(is_active_, true)) context_.activate(*this);
  detector_.spread_failure(std::move(packed));
  if (context_.shm() != nullptr) context_.shm()->wake_peers();
}

bool Team::finish_failing() {
  if (clock_seconds() < failing_until_) return false;
  if (queues_.network() != nullptr) queues_.network()->abandon_sends();
  queued_.clear();
  end_running();
  return true;
}

FailureDetector::Waits Team::waits() const {
  if (!is_active_) return {};
  FailureDetector::Waits waits = on_device_ ? on_device_->waits() : running_->executor.waits();
  if (!waits.empty()) return waits;
  for (const int peer : queues_.receivers_of_unsent())
    waits.push_back(
        {peer, fmt::format("rank {} waits for its last messages to leave for rank {}", rank(), peer)});
  return waits;
}

std::string Team::describe_waits() {
  constexpr std::size_t kMostShown = 6;
  FailureDetector::Waits all = waits();
  std::stable_partition(all.begin(), all.end(), [&](const Executor::Wait& wait) {
    return wait.peer != kNoPeer && detector_.is_suspect(wait.peer);
  });
  std::string text;
  for (const Executor::Wait& wait : std::span(all).first(std::min(all.size(), kMostShown)))
    text += "\n  " + wait.description;
  if (is_active_)
    text += fmt::format("\n  in call {}, of {}", detector_.next_call(), printable(running_->plan->name));
  return text;
}

}  // namespace collc
