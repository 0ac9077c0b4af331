#pragma once

#include <atomic>
#include <cstdint>

namespace collc {

/// What all waiting threads of a process sleep on: a futex, which may lie in shared memory. Zeros are a valid
/// one.
///
/// A sleeper arms it, looks for work once more, and then waits. Whoever makes work rings it afterwards. With
/// a full fence between the two steps on both sides, either the sleeper finds the work or the ring finds the
/// sleeper.
class Doorbell {
 public:
  using Armed = std::uint32_t;

  Armed arm() {
    const Armed armed = state_.fetch_or(kArmed) | kArmed;
    std::atomic_thread_fence(std::memory_order_seq_cst);
    return armed;
  }

  /// Until it has been rung since `arm`, or for at most this long.
  void wait(Armed armed, double seconds);

  /// The caller supplies the fence, so that one serves several doorbells. With no sleeper, this is one load.
  void ring() {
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
