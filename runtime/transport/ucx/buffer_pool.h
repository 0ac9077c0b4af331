#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "runtime/engine/page_buffer.h"

namespace collc {

/// Slots for all network queues. They are few, and used again and again, so UCX's registration cache knows
/// them.
class BufferPool {
 public:
  PageBuffer take(std::size_t bytes) {
    const std::size_t size = std::bit_ceil(std::max(bytes, PageBuffer::kPageBytes));
    std::vector<PageBuffer>& free = free_[std::countr_zero(size)];
    if (free.empty()) return PageBuffer(size);
    PageBuffer buffer = std::move(free.back());
    free.pop_back();
    return buffer;
  }

  void give_back(PageBuffer& buffer) {
    if (buffer.data() != nullptr) free_[std::countr_zero(buffer.size())].push_back(std::exchange(buffer, {}));
  }

 private:
  std::array<std::vector<PageBuffer>, 64> free_;  ///< by the logarithm of their size
};

}  // namespace collc
