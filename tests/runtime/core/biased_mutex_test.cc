#include "runtime/core/biased_mutex.h"

#include <gtest/gtest.h>

#include <thread>

namespace collc::test {
namespace {

TEST(BiasedMutex, ExcludesWhileTheBiasEnds) {
  constexpr int kTurns = 20'000;
  for (int trial = 0; trial < 50; ++trial) {
    BiasedMutex mutex;
    volatile int count = 0;
    const auto add = [&] {
      for (int i = 0; i < kTurns; ++i) {
        const std::lock_guard lock(mutex);
        count = count + 1;
      }
    };
    {
      const std::jthread second(add);
      const std::jthread third(add);
      for (int i = 0; i < 3; ++i) add();
    }
    ASSERT_EQ(count, 5 * kTurns);
  }
}

TEST(BiasedMutex, GivesUpOnAHolderThatNeverUnlocks) {
  BiasedMutex mutex;
  mutex.lock();
  EXPECT_FALSE(mutex.try_lock_for(0.01));
  mutex.unlock();
  EXPECT_TRUE(mutex.try_lock_for(10));
  mutex.unlock();
}

}  // namespace
}  // namespace collc::test
