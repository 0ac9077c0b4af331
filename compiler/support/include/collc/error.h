#pragma once

#include <stdexcept>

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
  using Error::Error;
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

/// Ranks disagree on the schedule or on a call's arguments.
class MismatchError : public RunError {
 public:
  using RunError::RunError;
};

}  // namespace collc
