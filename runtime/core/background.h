// The context's own thread, which starts when it is first needed. It moves the calls of teams that want that.
// And while the program is in no call, it sees to what must not wait for the next one: messages that have yet
// to leave, peers that want to exit, and memory that lies idle.
#pragma once

#include <condition_variable>
#include <mutex>

namespace collc {

class Context;

/// Its functions need the context's lock.
class Background {
 public:
  explicit Background(Context& context) : context_(context) {}

  /// Until no team that wants it has any. Throws RunError if there can be no thread.
  void move_calls();
  /// Soon, unless the program does. False if there can be no thread.
  bool drain_network();
  /// From now on, now and then.
  void keep_house();

 private:
  bool try_to_start();
  [[noreturn]] void work();

  Context& context_;
  bool has_started_ = false;
  bool is_moving_ = false;

  std::mutex mutex_;  ///< guards the rest. Whoever holds it must not want the context's lock
  std::condition_variable changed_;
  bool has_calls_ = false;
  bool is_draining_ = false;
};

}  // namespace collc
