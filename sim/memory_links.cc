#include "sim/memory_links.h"

#include <algorithm>
#include <utility>

namespace collc {

std::byte* MemoryLink::reserve(std::size_t bytes, const Message* /*made_from*/) {
  if (queue_.size() >= capacity_) return nullptr;
  reserved_.resize(std::max<std::size_t>(bytes, 1));
  return reserved_.data();
}

void MemoryLink::commit(std::size_t bytes, Stamp stamp) {
  const Message message{.data = reserved_.data(), .bytes = bytes, .stamp = stamp};
  queue_.push_back({std::exchange(reserved_, {}), message, {}});
}

Outlet::Ticket MemoryLink::lend(const Strided& data, Stamp stamp) {
  commit(data.bytes(), stamp);
  queue_.back().loan = data;
  queue_.back().message.data = data.first;
  queue_.back().message.lent_stride = data.stride;
  return released_ + queue_.size() - 1;
}

bool MemoryLink::returned(Ticket ticket, bool recall) {
  if (ticket < released_ || !recall) return ticket < released_;
  auto& [bytes, message, loan] = queue_[ticket - released_];
  for (int i = 0; i < loan.count; ++i)
    std::copy_n(loan.first + i * loan.stride, loan.width, bytes.data() + i * loan.width);
  message.data = bytes.data();
  message.lent_stride = 0;
  return true;
}

void MemoryLink::release() {
  queue_.pop_front();
  ++released_;
}

}  // namespace collc
