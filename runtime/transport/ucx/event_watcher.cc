#include "runtime/transport/ucx/event_watcher.h"

#include <poll.h>

#include <csignal>
#include <system_error>
#include <thread>

#include "collc/error.h"

namespace collc {
namespace {

/// A new thread inherits the mask, and so never sees a signal that is meant for the program.
class AllSignalsBlocked {
 public:
  AllSignalsBlocked() {
    sigset_t all{};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);  // it fails only for an unknown first argument
  }
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  AllSignalsBlocked& operator=(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

EventWatcher::EventWatcher(int descriptor, Doorbell& doorbell)
    : descriptor_(descriptor), doorbell_(doorbell) {
  const AllSignalsBlocked blocked;
  try {
    std::thread([this] { watch(); }).detach();
  } catch (const std::system_error& error) {
    throw RunError(std::string("cannot start a thread: ") + error.what() + "; raise `ulimit -u`");
  }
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
