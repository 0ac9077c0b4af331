// The context's own thread, which starts when it is first needed. It moves the calls of teams that want that.
// And while the program is in no call, it sees to what must not wait for the next one: messages that have yet
// to leave, peers that want to exit or to know what it does, and memory that lies idle.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>

namespace collc {

class Context;
class Examiner;

/// Its functions need the context's lock.
class Background {
 public:
  explicit Background(Context& context) : context_(context) {}

  /// Until no team that wants it has any. Throws RunError if there can be no thread.
  /// A caller may wait at once, and the thread would then only compete with it. So unless it `is_urgent`,
  /// the thread begins after a lull.
  void move_calls(bool is_urgent);
  /// While the result lives, there is no lull.
  [[nodiscard]] auto note_waiting_caller() {
    ++waiting_callers_;
    const auto count_out = [](std::atomic<int>* callers) { --*callers; };
    return std::unique_ptr<std::atomic<int>, decltype(count_out)>(&waiting_callers_);
  }
  /// Has the thread send what is left soon, unless the program does. False if there can be no thread.
  bool drain_network();
  /// From now on, has the thread wake now and then, to free idle memory and answer inquiries.
  void keep_house();

 private:
  bool try_to_start();
  /// False if it is time to look around first.
  bool wait_for_a_lull(std::unique_lock<std::mutex>& lock);
  void move_until_idle(Examiner& examiner);
  void look_around(Examiner& examiner);
  [[noreturn]] void work();

  Context& context_;
  bool has_started_ = false;
  bool is_moving_ = false;
  std::atomic<std::uint64_t> calls_started_ = 0;
  std::atomic<int> waiting_callers_ = 0;

  // These are the thread's own.
  std::uint64_t rounds_seen_ = 0;
  double trimmed_at_ = 0;
  double looked_at_ = 0;
  int attentive_looks_ = 0;

  std::mutex mutex_;  ///< guards the rest. Whoever holds it must not want the context's lock
  std::condition_variable changed_;
  bool has_calls_ = false;
  bool is_urgent_ = false;
  bool is_draining_ = false;
};

}  // namespace collc
