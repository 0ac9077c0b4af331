#pragma once

#include "runtime/core/team.h"

namespace collc {

/// One thread's wait for one call, during which it moves the calls of all teams. While nothing moves it
/// spins, then yields, and then sleeps until a peer or the network wakes it. The context's own thread sleeps
/// at once, since it shares a processor with the program.
class Waiter {
 public:
  /// With no team and no task, it is the context's own thread, which only `wait(gives_up)` may use.
  Waiter(Context& context, Context::Lock& lock, Team* team, Task* task)
      : context_(context), lock_(lock), team_(team), task_(task) {}

  /// Until the task has settled.
  void wait();
  /// Until the task has settled, or `gives_up`. That is asked with the lock held.
  void wait(const std::function<bool()>& gives_up);
  /// For the only call in the process, within shared memory. With nothing else to move, the loop is shorter,
  /// and so is a short call. It never lets the lock go, and returns whether the call is done. Throws what the
  /// call does.
  template <class Advance, class IsDone>
  bool spin_on(Advance advance, IsDone is_done) {
    ShmTransport* shm = context_.shm();
    for (int spins = spins_when_alone(); spins > 0 && !lock_.is_wanted(); --spins) {
      if (!advance()) continue;
      if (shm != nullptr) shm->wake_peers();
      if (is_done()) return true;
    }
    return false;
  }
  /// Only while something moves.
  void push();
  /// Pushes, and looks for failures if that is due.
  void test();

 private:
  bool is_over() const {
    return (task_ != nullptr && task_->is_settled()) || (gives_up_ != nullptr && (*gives_up_)());
  }
  bool is_guest() const { return team_ != nullptr && team_->options().is_guest; }
  /// With the exception that is being handled.
  void fail();
  bool progress();
  int spins_when_alone() const;
  bool may_spin();
  [[gnu::noinline]] void idle();
  void poll_as_guest();
  void call_back();
  void sleep(double stalled);
  double longest_sleep(double stalled) const;

  Context& context_;
  Context::Lock& lock_;
  Team* team_;
  Task* task_;
  const std::function<bool()>* gives_up_ = nullptr;
  std::int64_t spins_ = 0;
  double stalled_since_ = 0;
  double next_inspection_ = 0;
};

}  // namespace collc
