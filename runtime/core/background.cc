#include "runtime/core/background.h"

#include "compiler/support/clock.h"
#include "runtime/core/examiner.h"
#include "runtime/core/waiter.h"
#include "runtime/transport/quiet_thread.h"

namespace collc {
namespace {

/// The first is for messages that are only held, and the pause then grows, for a socket that stays full.
constexpr double kFirstDrainingPause = 100e-6;
constexpr double kLongestDrainingPause = 2e-3;
/// A peer's exit, its first message or its question waits this long for a process that is in no call.
constexpr double kUsualPause = 0.1;
/// One message is often followed by others, as when a connection is made.
constexpr double kAttentivePause = 2e-3;
constexpr int kAttentiveLooks = 3;
/// Memory goes back after one to two of these without use.
constexpr double kTrimmingSeconds = 2;

}  // namespace

bool Background::try_to_start() {
  try {
    if (!has_started_) start_quiet_thread([this] { work(); });
    return has_started_ = true;
  } catch (const RunError&) {
    return false;
  }
}

void Background::keep_house() { try_to_start(); }

void Background::move_calls(bool is_urgent) {
  if (!has_started_) start_quiet_thread([this] { work(); });
  has_started_ = true;
  if (is_moving_) return context_.doorbell().ring();
  calls_started_.store(calls_started_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  const std::lock_guard lock(mutex_);
  const bool was_asked = std::exchange(has_calls_, true);
  if ((is_urgent && !std::exchange(is_urgent_, true)) || !was_asked) changed_.notify_one();
}

bool Background::wait_for_a_lull(std::unique_lock<std::mutex>& lock) {
  constexpr std::chrono::microseconds kLull(100);
  constexpr int kLastLook = 3;
  const double latest = looked_at_ + kUsualPause;  // a caller may wait for ever, and somebody ask why
  for (int look = 0; !is_urgent_ && !is_draining_; look = std::min(look + 1, kLastLook)) {
    const std::uint64_t started = calls_started_;
    changed_.wait_for(lock, kLull * (1 << look), [&] { return is_urgent_ || is_draining_; });
    if (waiting_callers_ == 0 && (calls_started_ == started || look == kLastLook)) return true;
    if (clock_seconds() > latest) return false;
  }
  return true;
}

bool Background::drain_network() {
  if (!try_to_start()) return false;
  const std::lock_guard lock(mutex_);
  if (!std::exchange(is_draining_, true)) changed_.notify_one();
  return true;
}

void Background::move_until_idle(Examiner& examiner) {
  Context::Lock lock(context_);
  is_moving_ = true;
  Waiter(context_, lock, nullptr, nullptr).wait([&] {
    const double now = clock_seconds();
    if (now > trimmed_at_ + kTrimmingSeconds) trimmed_at_ = context_.trim();
    if (now > looked_at_ + kUsualPause) {
      looked_at_ = now;
      if (context_.take_summons()) context_.attend();
      if (examiner.is_asked()) examiner.advance();
    }
    return context_.is_exiting() || std::ranges::none_of(context_.active_teams(), [](Team* team) {
             return team->moves_in_background();
           });
  });
  is_moving_ = false;
}

void Background::look_around(Examiner& examiner) {
  const double now = clock_seconds();
  const bool must_drive =
      std::exchange(rounds_seen_, context_.network_rounds()) == context_.network_rounds() &&
      context_.has_network();
  const bool trims = now > trimmed_at_ + kTrimmingSeconds;
  const bool is_due = attentive_looks_ > 0 || now >= looked_at_ + kUsualPause / 2;
  if (is_due) looked_at_ = now;
  const bool is_asked = is_due && examiner.is_asked();
  if (is_due && context_.take_summons()) attentive_looks_ = kAttentiveLooks;
  if (!trims && !must_drive && !is_asked && attentive_looks_ == 0) return;
  attentive_looks_ = std::max(attentive_looks_ - 1, 0);
  context_.visit([&] {
    if (is_due && context_.attend()) attentive_looks_ = kAttentiveLooks;
    if (is_asked) examiner.advance();
    const bool has_undrained = context_.drive_network();
    if (trims) trimmed_at_ = context_.trim();
    rounds_seen_ = context_.network_rounds();
    const std::lock_guard own(mutex_);
    is_draining_ = has_undrained;
  });
}

void Background::work() {
  Examiner examiner(context_);
  double draining_pause = 0;
  trimmed_at_ = clock_seconds();
  for (std::unique_lock lock(mutex_);; lock.lock()) {
    const bool was_draining = is_draining_;
    draining_pause =
        was_draining ? std::min(2 * draining_pause, kLongestDrainingPause) : kFirstDrainingPause / 2;
    const double pause = was_draining ? draining_pause : attentive_looks_ > 0 ? kAttentivePause : kUsualPause;
    changed_.wait_for(lock, std::chrono::duration<double>(pause),
                      [&] { return has_calls_ || is_draining_ != was_draining; });
    const bool has_calls = has_calls_ && wait_for_a_lull(lock);
    if (has_calls) has_calls_ = false;
    is_urgent_ = false;
    const bool begins_to_drain = is_draining_ && !was_draining;
    lock.unlock();
    if (has_calls) {
      move_until_idle(examiner);
    } else if (begins_to_drain) {
      rounds_seen_ = context_.network_rounds();
    } else {
      look_around(examiner);
    }
  }
}

}  // namespace collc
