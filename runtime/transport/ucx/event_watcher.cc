#include "runtime/transport/ucx/event_watcher.h"

#include <poll.h>

#include "runtime/transport/quiet_thread.h"

namespace collc {

EventWatcher::EventWatcher(int descriptor, Doorbell& doorbell)
    : descriptor_(descriptor), doorbell_(doorbell) {
  start_quiet_thread([this] { watch(); });
}

void EventWatcher::arm() {
  if (armed_.exchange(1) == 0) armed_.notify_one();
}

void EventWatcher::watch() {
  for (;;) {
    armed_.wait(0);
    pollfd events{.fd = descriptor_, .events = POLLIN, .revents = 0};
    poll(&events, 1, -1);  // after an error too, the sleeper should look for itself
    armed_.exchange(0);
    doorbell_.ring();
  }
}

}  // namespace collc
