#include "sim/replay/memory_queues.h"

#include <algorithm>
#include <utility>

namespace collc {

std::byte* MemoryQueue::reserve(std::size_t bytes, const Message* /*made_from*/) {
  if (queue_.size() >= capacity_) return nullptr;
  reserved_.resize(std::max<std::size_t>(bytes, 1));
  return reserved_.data();
}

void MemoryQueue::commit(std::size_t bytes, CallSignature signature) {
  const Message message{.data = reserved_.data(), .bytes = bytes, .signature = signature};
  queue_.push_back({std::exchange(reserved_, {}), message, {}});
}

SendQueue::Ticket MemoryQueue::send_zero_copy(const Strided& data, CallSignature signature) {
  commit(data.bytes(), signature);
  queue_.back().zero_copy = data;
  queue_.back().message.data = data.first;
  queue_.back().message.zero_copy_stride = data.stride;
  return released_ + queue_.size() - 1;
}

bool MemoryQueue::is_complete(Ticket ticket, bool is_urgent) {
  if (ticket < released_ || !is_urgent) return ticket < released_;
  auto& [bytes, message, zero_copy] = queue_[ticket - released_];
  for (int i = 0; i < zero_copy.count; ++i)
    std::copy_n(zero_copy.first + i * zero_copy.stride, zero_copy.width, bytes.data() + i * zero_copy.width);
  message.data = bytes.data();
  message.zero_copy_stride = 0;
  return true;
}

void MemoryQueue::release() {
  queue_.pop_front();
  ++released_;
}

}  // namespace collc
