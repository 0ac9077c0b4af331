#pragma once

#include <algorithm>
#include <array>

namespace collc {

/// Seconds along the chain of events that led to some moment.
struct CriticalPath {
  double latency = 0;
  double wire = 0;     ///< sending bytes, if each message had its links to itself
  double compute = 0;  ///< copying, reducing, and the overhead of messages
  double waiting = 0;  ///< for a shared link, a busy processor, or room on a connection

  double total() const { return latency + wire + compute + waiting; }
  void follow_later(const CriticalPath& other) {
    if (other.total() > total()) *this = other;
  }
  /// Moments that differ by rounding are one.
  void wait_until(double time) { waiting += time > total() * (1 + 1e-13) ? time - total() : 0; }

  static constexpr std::array kParts{&CriticalPath::latency, &CriticalPath::wire, &CriticalPath::compute,
                                     &CriticalPath::waiting};
};

}  // namespace collc
