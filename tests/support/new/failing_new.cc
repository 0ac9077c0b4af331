// Preloaded, it fails the n-th allocation of chosen threads. Threads count from 0, the main one, in the order
// of their first allocations. COLLC_TEST_FAILING_NEW is n, and COLLC_TEST_FAILING_FROM the first such thread.
#include <atomic>
#include <cstdlib>
#include <new>

namespace {

long number_in(const char* variable) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? std::strtol(text, nullptr, 10) : 0;
}

}  // namespace

void* operator new(std::size_t bytes) {
  static std::atomic<long> threads = 0;
  thread_local long left =
      threads++ >= number_in("COLLC_TEST_FAILING_FROM") ? number_in("COLLC_TEST_FAILING_NEW") : 0;
  void* memory = --left == 0 ? nullptr : std::malloc(bytes > 0 ? bytes : 1);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
