#pragma once

#include <atomic>
#include <cstdint>

namespace collc {

/// What all waiting threads of a process sleep on: a futex, which may lie in shared memory. Zeros are a valid
/// one.
///
/// A sleeper arms it, looks for work once more, and then waits. Whoever makes work rings it afterwards. A
/// fence between those two steps would slow every message, so the ring may come a moment before the work can
/// be seen, and miss a sleeper that has just armed. Such a sleeper therefore waits only briefly, and then
/// looks again.
class Doorbell {
 public:
  /// The state before arming.
  using Armed = std::uint32_t;

  Armed arm() { return state_.fetch_or(kArmed); }
  /// Until it has been rung since `arm`, or for at most this long.
  void wait(Armed armed, double seconds);

  /// With no sleeper, this is one load.
  void ring() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (Armed state = state_.load(std::memory_order_relaxed);
        (state & kArmed) != 0 && state_.compare_exchange_strong(state, state + 1)) {
      wake_all();
    }
  }

 private:
  /// The lowest bit. Adding one clears it, and counts the ring in the others.
  static constexpr Armed kArmed = 1;

  void wake_all();

  std::atomic<Armed> state_;
};

}  // namespace collc
