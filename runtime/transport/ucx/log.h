// UCX logs to standard output, where it would spoil a program's own, and logs as an error a connection to a
// peer that has left in good order. So what it logs during our calls is handled here. Other users of UCX in
// the process are left alone, and so is all logging if the user has set UCX_LOG_FILE or UCX_LOG_LEVEL.
#pragma once

#include <string>

namespace collc::ucx {

/// While one exists, this thread's UCX messages go to standard error, except those about failed connections.
class LogScope {
 public:
  LogScope();
  LogScope(const LogScope&) = delete;
  LogScope& operator=(const LogScope&) = delete;
  ~LogScope();

  /// Why a connection failed within the current scope, in brackets after a space. Empty
  /// if none did. Only a rank that waits for the peer has reason to show it.
  static std::string connection_failure();

 private:
  bool is_outermost_;
};

}  // namespace collc::ucx
