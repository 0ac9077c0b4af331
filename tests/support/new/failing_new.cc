// Preloaded, it fails the n-th allocation of each thread but the first, for n in COLLC_TEST_FAILING_NEW.
#include <unistd.h>

#include <cstdlib>
#include <new>

void* operator new(std::size_t bytes) {
  static const char* const setting = std::getenv("COLLC_TEST_FAILING_NEW");
  thread_local long left = setting != nullptr && gettid() != getpid() ? std::strtol(setting, nullptr, 10) : 0;
  void* memory = --left == 0 ? nullptr : std::malloc(bytes > 0 ? bytes : 1);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
