#include "runtime/core/biased_mutex.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <thread>

#include "compiler/support/clock.h"

namespace collc {
namespace {

long membarrier(int command) { return syscall(SYS_membarrier, command, 0); }

bool can_fence_other_threads() {
  const long commands = membarrier(MEMBARRIER_CMD_QUERY);
  return commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0;
}

void fence_other_threads() {
  if (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0 &&
      membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0)
    return;
  // The program has since forbidden the call. But no store stays in a core's buffer for this long.
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

}  // namespace

BiasedMutex::BiasedMutex() : is_biased_(can_fence_other_threads()) {}

bool BiasedMutex::end_bias() {
  if (pthread_equal(pthread_self(), owner_) != 0) return !owner_is_inside_.load(std::memory_order_relaxed);
  if (is_biased_.load(std::memory_order_relaxed)) {
    is_biased_ = false;
    // From here, either we see the owner inside, or the owner sees the end of the bias.
    fence_other_threads();
  }
  return !owner_is_inside_.load(std::memory_order_acquire);
}

void BiasedMutex::lock_shared_mutex() {
  const bool is_free = mutex_.try_lock();
  if (is_free && end_bias()) return;
  ++contenders_;
  if (!is_free) mutex_.lock();
  while (!end_bias()) std::this_thread::yield();
  --contenders_;
}

bool BiasedMutex::try_lock_for(double seconds) {
  if (!owner_is_inside_ && lock_as_owner()) return true;
  ++contenders_;
  bool is_locked = false;
  for (const double end = clock_seconds() + seconds; !is_locked && clock_seconds() < end;
       std::this_thread::yield()) {
    if (!mutex_.try_lock()) continue;
    is_locked = end_bias();
    if (!is_locked) mutex_.unlock();
  }
  --contenders_;
  return is_locked;
}

}  // namespace collc
