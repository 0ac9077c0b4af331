// Preloaded, it fails the n-th allocation of a thread. The main thread's n is in COLLC_TEST_FAILING_MAIN, and
// that of every other one in COLLC_TEST_FAILING_NEW.
#include <unistd.h>

#include <cstdlib>
#include <new>

void* operator new(std::size_t bytes) {
  thread_local const char* const setting =
      std::getenv(gettid() == getpid() ? "COLLC_TEST_FAILING_MAIN" : "COLLC_TEST_FAILING_NEW");
  thread_local long left = setting != nullptr ? std::strtol(setting, nullptr, 10) : 0;
  void* memory = --left == 0 ? nullptr : std::malloc(bytes > 0 ? bytes : 1);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
