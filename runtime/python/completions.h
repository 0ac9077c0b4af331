// Completes PyTorch's calls once the context has ended them. That may run a user's callback, which may wait
// for another call, so it happens outside the context's lock, and on as many threads as it takes.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "runtime/api/group.h"
#include "runtime/python/process_group.h"

namespace collc::python {

class StartedCall final : public Operation {
 public:
  StartedCall(std::shared_ptr<detail::Group> group, Completion completion)
      : group_(std::move(group)), completion_(std::move(completion)) {}

  bool wait(double seconds) override;
  bool wait_in_stream(void* stream) override { return group_->team().wait_in_stream(task_, stream); }

 private:
  friend class Completions;

  /// For a call that has settled. Only the first thread to come does anything.
  void complete();

  std::shared_ptr<detail::Group> group_;
  Task::Pointer task_;
  Completion completion_;
  std::atomic<bool> is_started_ = false;
  std::atomic<bool> is_taken_ = false;
  std::list<std::shared_ptr<StartedCall>>::iterator place_;
};

class Completions {
 public:
  /// It is never destroyed, since its threads are never joined.
  static Completions& instance();

  /// `start` is given the callback for the call's task, and returns that task.
  void add(const std::shared_ptr<StartedCall>& call,
           const std::function<Task::Pointer(std::function<void()>)>& start);
  /// For a program on its way out: ends every call, and fails those whose peers make no progress.
  void drain();

 private:
  friend class StartedCall;

  void note_settled(StartedCall& call);
  void remove(StartedCall& call);
  void work();

  /// Whoever holds it must not want the context's lock.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::shared_ptr<StartedCall>> incomplete_;
  std::deque<std::shared_ptr<StartedCall>> settled_;
  std::size_t idle_threads_ = 0;
  bool is_draining_ = false;
};

}  // namespace collc::python
