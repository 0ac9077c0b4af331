#pragma once

#include <chrono>

namespace collc {

/// Seconds on a clock that never jumps, and that all processes of a host share.
inline double clock_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace collc
