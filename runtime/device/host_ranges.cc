#include "runtime/device/host_ranges.h"

#include <link.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <sstream>

namespace collc {
namespace {

struct AddressRange {
  std::uintptr_t begin = UINTPTR_MAX;
  std::uintptr_t end = 0;

  bool contains(std::uintptr_t address) const { return address >= begin && address < end; }
};

AddressRange program_image() {
  AddressRange image;
  const auto measure_first = [](dl_phdr_info* object, std::size_t /*size*/, void* result) {
    auto& range = *static_cast<AddressRange*>(result);
    for (int i = 0; i < object->dlpi_phnum; ++i) {
      const auto& segment = object->dlpi_phdr[i];
      if (segment.p_type != PT_LOAD) continue;
      range.begin = std::min<std::uintptr_t>(range.begin, object->dlpi_addr + segment.p_vaddr);
      range.end = std::max<std::uintptr_t>(range.end, object->dlpi_addr + segment.p_vaddr + segment.p_memsz);
    }
    return 1;
  };
  dl_iterate_phdr(measure_first, &image);
  return image;
}

std::uintptr_t program_break() { return reinterpret_cast<std::uintptr_t>(sbrk(0)); }

std::uintptr_t heap_start() {
  // proc(5) numbers the fields from 1. The second is the program's name, which may hold anything.
  constexpr int kStartBrkField = 47;
  std::string status;
  std::getline(std::ifstream("/proc/self/stat"), status, '\0');
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  std::string skipped;
  for (int field = 3; field < kStartBrkField; ++field) fields >> skipped;
  std::uintptr_t start = 0;
  return fields >> start && start != 0 ? start : program_break();
}

AddressRange thread_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* first = nullptr;
  std::size_t bytes = 0;
  const bool is_known = pthread_attr_getstack(&attributes, &first, &bytes) == 0;
  pthread_attr_destroy(&attributes);
  const auto begin = reinterpret_cast<std::uintptr_t>(first);
  return is_known ? AddressRange{begin, begin + bytes} : AddressRange{};
}

/// Below the part in use, the stack may be only room that others can still map. A coroutine has a stack
/// elsewhere.
AddressRange used_stack() {
  thread_local const AddressRange stack = thread_stack();
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  // With no limit on the stack, its room reaches over all other mappings.
  constexpr std::uintptr_t kDeepest = 64 << 20;
  return stack.contains(here) && stack.end - here <= kDeepest ? AddressRange{here, stack.end}
                                                              : AddressRange{};
}

}  // namespace

bool is_surely_host_memory(const void* address) {
  static const AddressRange image = program_image();
  static const std::uintptr_t heap = heap_start();
  const auto at = reinterpret_cast<std::uintptr_t>(address);
  return AddressRange{heap, program_break()}.contains(at) || image.contains(at) || used_stack().contains(at);
}

}  // namespace collc
