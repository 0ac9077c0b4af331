#pragma once

#include <pthread.h>

#include <atomic>
#include <mutex>

namespace collc {

/// A mutex that costs the thread that made it no atomic instruction, until another thread first wants it.
/// Such an instruction waits for our stores to reach a peer's core, which would add half to the time of a
/// short call.
class BiasedMutex {
 public:
  BiasedMutex();

  void lock() {
    if (!lock_as_owner()) lock_shared_mutex();
  }
  /// For a holder that may never unlock. Returns whether the lock came within that time.
  bool try_lock_for(double seconds);

  void unlock() {
    if (is_held_by_bias_) {
      is_held_by_bias_ = false;
      owner_is_inside_.store(false, std::memory_order_release);
    } else {
      mutex_.unlock();
    }
  }

  /// Runs `action` with the lock, for a thread that comes so seldom that the bias should outlast it.
  template <class Action>
  void visit(Action action) {
    const bool was_biased = is_biased_.load(std::memory_order_relaxed);
    lock_shared_mutex();
    const std::lock_guard lock(mutex_, std::adopt_lock);
    action();
    if (was_biased) is_biased_.store(true, std::memory_order_release);
  }
  /// Whether a thread waits for it.
  bool is_wanted() const { return contenders_.load(std::memory_order_relaxed) > 0; }

 private:
  bool lock_as_owner() {
    if (!is_biased_.load(std::memory_order_relaxed) || pthread_equal(pthread_self(), owner_) == 0)
      return false;
    owner_is_inside_.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);  // `end_bias` turns it into a real fence
    if (is_biased_.load(std::memory_order_acquire)) return is_held_by_bias_ = true;
    owner_is_inside_.store(false, std::memory_order_release);
    return false;
  }
  [[gnu::noinline]] void lock_shared_mutex();
  /// With `mutex_` held. Returns whether the owner is outside.
  bool end_bias();

  pthread_t owner_ = pthread_self();
  std::atomic<bool> is_biased_;
  std::atomic<bool> owner_is_inside_ = false;
  bool is_held_by_bias_ = false;
  std::atomic<int> contenders_ = 0;
  std::mutex mutex_;
};

}  // namespace collc
