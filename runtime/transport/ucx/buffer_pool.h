#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "runtime/kernels/page_buffer.h"
#include "runtime/transport/ucx/memory_events.h"

namespace collc {

/// Slots for all network queues. They are few, and used again and again, so UCX's registration cache knows
/// them.
class BufferPool {
 public:
  PageBuffer take(std::size_t bytes) {
    is_used_ = true;
    const std::size_t size = std::bit_ceil(std::max(bytes, PageBuffer::kPageBytes));
    std::vector<PageBuffer>& free = free_[std::countr_zero(size)];
    if (free.empty()) {
      PageBuffer fresh(size);
      ucx::forget_doubtful_registrations({fresh.data(), size});
      return fresh;
    }
    PageBuffer buffer = std::move(free.back());
    free.pop_back();
    return buffer;
  }

  void give_back(PageBuffer& buffer) {
    PageBuffer idle = std::exchange(buffer, {});
    if (idle.data() != nullptr && idle.size() <= kLargestKept)
      free_[std::countr_zero(idle.size())].push_back(std::move(idle));
  }

  void give_memory_back() {
    for (std::vector<PageBuffer>& free : std::exchange(free_, {}))
      std::ranges::for_each(free, &PageBuffer::discard);
  }

  /// Whether a buffer has been taken since the last time.
  bool take_use() { return std::exchange(is_used_, false); }

 private:
  /// Only a call with huge elements has longer messages.
  static constexpr std::size_t kLargestKept = 4 << 20;

  bool is_used_ = false;
  std::array<std::vector<PageBuffer>, 64> free_;  ///< by the logarithm of their size
};

}  // namespace collc
