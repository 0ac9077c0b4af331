#include "runtime/transport/quiet_thread.h"

#include <csignal>
#include <system_error>
#include <thread>

#include "collc/error.h"

namespace collc {
namespace {

/// A new thread inherits the mask.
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

void start_quiet_thread(std::function<void()> work) {
  const AllSignalsBlocked blocked;
  try {
    std::thread(std::move(work)).detach();
  } catch (const std::system_error& error) {
    throw RunError(std::string("cannot start a thread: ") + error.what() + "; raise `ulimit -u`");
  }
}

}  // namespace collc
