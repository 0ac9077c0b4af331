#include "runtime/core/waiter.h"

#include <sched.h>

#include "compiler/support/clock.h"

namespace collc {
namespace {

constexpr int kSpins = 2000;
constexpr int kSpinsOnNetwork = 50;  ///< each is a system call
constexpr int kSpinsAsGuest = 200;   ///< about as long as the host takes for one message
constexpr double kYieldSeconds = 2e-3;
constexpr double kInspectionInterval = 100e-6;
/// MPI, GPUs and some networks ring no doorbell. While one of them needs us, a sleep is a part of the time
/// already waited.
constexpr double kNapShare = 1.0 / 16;
constexpr double kLongestNap = 2e-3;

/// A doorbell may miss a sleeper that has only just armed it.
constexpr double kFirstSleep = 1e-3;

}  // namespace

bool Waiter::progress() {
  const Context::Activity activity = context_.progress(team_ != nullptr ? Mover::caller : Mover::background);
  if (activity == Context::Activity::progress) {
    spins_ = 0;
    stalled_since_ = 0;
  }
  return activity != Context::Activity::none;
}

void Waiter::fail() { team_ != nullptr ? team_->fail(task_) : context_.fail_active_teams(); }

void Waiter::wait() {
  if (task_ != nullptr) ++task_->waiters;
  while (!is_over()) {
    try {
      if (!progress()) {
        if (!may_spin()) idle();
      } else if (lock_.is_wanted()) {
        lock_.release_during(sched_yield);
      }
    } catch (const std::exception&) {
      fail();
    }
  }
  if (task_ != nullptr) --task_->waiters;
  context_.flush();
}

void Waiter::wait(const std::function<bool()>& gives_up) {
  gives_up_ = &gives_up;
  wait();
}

int Waiter::spins_when_alone() const {
  return context_.is_oversubscribed() ? 1 : is_guest() ? kSpinsAsGuest : kSpins;
}

void Waiter::push() {
  try {
    while (!is_over() && progress() && !lock_.is_wanted()) {
    }
  } catch (const std::exception&) {
    fail();
  }
}

void Waiter::test() {
  push();
  context_.flush();
  const double now = is_over() ? 0 : clock_seconds();
  if (now < context_.last_inspection() + kInspectionInterval) return;
  try {
    context_.inspect(now);
    call_back();
  } catch (const std::exception&) {
    fail();
  }
}

void Waiter::call_back() {
  if (team_ == nullptr || !team_->options().on_idle) return;
  lock_.release_during(team_->options().on_idle);
}

bool Waiter::may_spin() {
  if (is_guest() || team_ == nullptr) return false;
  return spins_++ < (context_.is_using_network() ? kSpinsOnNetwork : kSpins) && !lock_.is_wanted() &&
         !context_.is_oversubscribed();
}

void Waiter::poll_as_guest() {
  constexpr int kPollsPerClock = 64;
  call_back();
  if (++spins_ % kPollsPerClock != 0) return;
  if (const double now = clock_seconds(); now >= context_.last_inspection() + kInspectionInterval)
    context_.inspect(now);
}

void Waiter::idle() {
  if (is_guest()) return poll_as_guest();
  const double now = clock_seconds();
  if (stalled_since_ == 0) {
    stalled_since_ = now;
    next_inspection_ = now + kInspectionInterval;
  }
  if (now - stalled_since_ >= kYieldSeconds || team_ == nullptr) {
    call_back();
    return sleep(now - stalled_since_);
  }
  if (now >= next_inspection_) {
    next_inspection_ = now + kInspectionInterval;
    context_.inspect(now);
    call_back();
  }
  lock_.release_during(sched_yield);
}

double Waiter::longest_sleep(double stalled) const {
  const double nap = std::min(stalled * kNapShare, kLongestNap);
  if (stalled < kYieldSeconds) return kFirstSleep;
  const bool must_poll = (team_ != nullptr && team_->options().on_idle) ||
                         (context_.is_using_network() && !context_.network_wakes_sleepers());
  double longest = must_poll ? nap : Team::kLongestInspectionInterval;
  for (Team* team : context_.active_teams())
    longest = std::min(longest, team->waits_for_device() ? nap : team->inspection_interval());
  return longest;
}

void Waiter::sleep(double stalled) {
  Doorbell& doorbell = context_.doorbell();
  const Doorbell::Armed armed = doorbell.arm();
  context_.inspect(clock_seconds());
  if (progress() || is_over()) return;
  if (!context_.arm_network()) return lock_.release_during(sched_yield);
  context_.sleep(lock_, armed, longest_sleep(stalled));
}

}  // namespace collc
