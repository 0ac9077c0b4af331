#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "runtime/core/flight_log.h"
#include "runtime/device/stream_order.h"

namespace collc {

struct TaskOptions {
  /// Seconds without progress, in place of the team's; 0 is none.
  std::optional<double> timeout{};
  /// Called once, with the context's lock, on whichever thread ends the task. It must not use collc, nor
  /// throw.
  std::function<void()> on_settled{};
  /// The thread that starts it may wait for it on a future, which a profile has to find out.
  bool is_awaited_unseen = false;
  /// Whose work a call on device memory follows, in place of the team's stream.
  std::optional<void*> stream{};
};

/// A call under way: a collective, a send or a receive. Once it has settled it holds nothing of its team's.
class Task {
 public:
  using Pointer = std::shared_ptr<Task>;

  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  /// Whether it has finished or failed. Any thread may ask.
  bool is_settled() const { return is_settled_.load(std::memory_order_acquire); }
  /// Null unless it has failed.
  const std::exception_ptr& error() const { return error_; }

  // The rest needs the context's lock.

  void settle(std::exception_ptr error = nullptr) {
    error_ = std::move(error);
    cold.reset();
    in_log.end(error_ ? CallNote::Outcome::failed : CallNote::Outcome::finished);
    const std::function<void()> on_settled = std::exchange(options.on_settled, nullptr);
    is_settled_.store(true, std::memory_order_release);
    if (on_settled) on_settled();
  }

  TaskOptions options;
  int waiters = 0;
  FlightLog::Ticket in_log;
  std::optional<ColdWork> cold;              ///< of a send or a receive of device memory
  std::optional<std::uint64_t> recorded_as;  ///< until a wait for it has been recorded

 protected:
  Task() = default;

 private:
  std::atomic<bool> is_settled_ = false;
  std::exception_ptr error_;
};

}  // namespace collc
