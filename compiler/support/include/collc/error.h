#pragma once

#include <stdexcept>
#include <string>

namespace collc {

/// Everything that collc throws. `what()` names the cause, and the file and line where there is one.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A `.coll` program or a schedule is wrong.
class ScheduleError : public Error {
 public:
  using Error::Error;
};

/// An argument makes no sense, or a file cannot be read or written.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// A run failed. The communicator on which it happened refuses further calls.
class RunError : public Error {
 public:
  static constexpr int kNoRank = -1;

  explicit RunError(const std::string& message, int absent_rank = kNoRank, bool is_echo = false)
      : Error(message), absent_rank_(absent_rank), is_echo_(is_echo) {}

  /// The rank of the communicator that is dead, has left or has not come, if that is the cause.
  int absent_rank() const { return absent_rank_; }
  /// Whether another rank has found this error and throws it too, so that this one need not print it.
  bool is_echo() const { return is_echo_; }

 private:
  int absent_rank_;
  bool is_echo_;
};

/// A peer died, or the network to it broke.
class PeerLostError : public RunError {
 public:
  using RunError::RunError;
};

/// A call made no progress for longer than the time-out.
class TimeoutError : public RunError {
 public:
  using RunError::RunError;
};

/// Some rank has aborted the communicator.
class AbortedError : public RunError {
 public:
  using RunError::RunError;
};

/// Ranks disagree on the schedule or on a call's arguments.
class MismatchError : public RunError {
 public:
  using RunError::RunError;
};

}  // namespace collc
