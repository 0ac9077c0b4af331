#include "runtime/transport/doorbell.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <ctime>
#include <system_error>

#include "collc/error.h"

namespace collc {

void Doorbell::wait(Armed armed, double seconds) {
  constexpr double kLongerThanAnyStore = 100e-6;
  if ((armed & kArmed) == 0) seconds = std::min(seconds, kLongerThanAnyStore);
  const auto nanoseconds = static_cast<long>(seconds * 1e9);
  const timespec limit{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  if (syscall(SYS_futex, &state_, FUTEX_WAIT, armed | kArmed, &limit) != 0 && errno != EAGAIN &&
      errno != EINTR && errno != ETIMEDOUT)
    throw RunError("cannot sleep on a futex: " + std::generic_category().message(errno));
}

// It fails only for an address that is not mapped, and we have just written to this one.
void Doorbell::wake_all() { syscall(SYS_futex, &state_, FUTEX_WAKE, INT_MAX); }

}  // namespace collc
