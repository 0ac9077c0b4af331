#pragma once

#include <atomic>

#include "runtime/transport/doorbell.h"

namespace collc {

/// A thread that rings a doorbell when a descriptor has news, since no system call waits for both a futex and
/// a descriptor. It takes no signals, and lasts as long as the process, so this object must too.
class EventWatcher {
 public:
  EventWatcher(int descriptor, Doorbell& doorbell);

  /// For one ring. The thread is idle otherwise, so traffic costs nothing while nobody sleeps.
  void arm();

 private:
  [[noreturn]] void watch();

  int descriptor_;
  Doorbell& doorbell_;
  std::atomic<int> armed_ = 0;
};

}  // namespace collc
