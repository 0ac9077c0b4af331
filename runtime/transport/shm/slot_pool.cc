#include "runtime/transport/shm/slot_pool.h"

#include <sys/mman.h>

#include <bit>

namespace collc {

void Slot::let_go() {
  SlotState& own = state();
  if (is_shared() && own.holders.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
  std::atomic<std::uint32_t>& returned = SharedHeap::header_of(*segment_).returned;
  own.next_returned = returned.load(std::memory_order_relaxed);
  while (!returned.compare_exchange_weak(own.next_returned, offset_, std::memory_order_release,
                                         std::memory_order_relaxed)) {
  }
}

void SlotPool::collect_returned() {
  SegmentHeader& header = SharedHeap::header_of(heap_.own());
  for (std::uint32_t offset = header.returned.exchange(0, std::memory_order_acquire); offset != 0;) {
    const SlotState& state = header.slots[offset / SegmentHeader::kLeastSlotBytes];
    free_[state.size_log].push_back(std::exchange(offset, state.next_returned));
  }
}

bool SlotPool::bring_to_back(std::vector<std::uint32_t>& free, const void* reader) {
  constexpr std::ptrdiff_t kMostSearched = 128;
  const auto end = free.rbegin() + std::min(std::ssize(free), kMostSearched);
  const auto found = std::find_if(free.rbegin(), end,
                                  [&](std::uint32_t offset) { return last_reader_of(offset) == reader; });
  if (found != end) std::swap(*found, free.back());
  return found != end;
}

const void*& SlotPool::last_reader_of(std::uint32_t offset) {
  const std::size_t index = offset / SegmentHeader::kLeastSlotBytes;
  if (index >= last_readers_.size()) last_readers_.resize(index + 1);
  return last_readers_[index];
}

Slot SlotPool::take(std::size_t size, const void* reader) {
  is_used_ = true;
  const int size_log = std::countr_zero(size);
  std::vector<std::uint32_t>& free = free_[size_log];
  if (!bring_to_back(free, reader)) {
    collect_returned();
    bring_to_back(free, reader);
  }
  // The rest is for the rings of later peers, which cannot do without.
  const std::uint32_t offset =
      free.empty() ? heap_.allocate(size, heap_.own().size() / 16).offset : free.back();
  if (offset == 0) return {};
  if (!free.empty()) free.pop_back();
  last_reader_of(offset) = reader;
  Slot slot(heap_.own(), offset);
  slot.state().holders.store(1, std::memory_order_relaxed);
  slot.state().size_log = static_cast<std::uint8_t>(size_log);
  return slot;
}

// The oldest goes first, since a lane that is behind may still send from the others.
SlotPool::Multicast* SlotPool::room_for_multicast(std::size_t size) {
  constexpr std::size_t kMostBytes = 4 << 20;
  constexpr std::size_t kMostSlots = 64;
  const auto free = std::ranges::find_if(
      multicasts_, [&](const Multicast& each) { return each.slot.size() >= size && !each.slot.is_shared(); });
  if (free != multicasts_.end()) {
    std::rotate(free, free + 1, multicasts_.end());
    return &multicasts_.back();
  }
  while (multicast_bytes_ + size > kMostBytes || multicasts_.size() == kMostSlots) {
    multicast_bytes_ -= multicasts_.front().slot.size();
    multicasts_.erase(multicasts_.begin());
  }
  Slot slot = take(size);
  if (!slot) return nullptr;
  multicast_bytes_ += size;
  return &multicasts_.emplace_back(Multicast{{}, std::move(slot)});
}

Slot SlotPool::multicast(const MulticastId& id, const Strided& data, std::size_t size) {
  is_used_ = true;
  const auto known = std::find_if(multicasts_.rbegin(), multicasts_.rend(),
                                  [&](const Multicast& each) { return each.holds == id; });
  if (known != multicasts_.rend()) return known->slot.share();
  Multicast* fresh = room_for_multicast(size);
  if (fresh == nullptr) return {};
  data.pack_into(fresh->slot.data());
  fresh->holds = id;
  return fresh->slot.share();
}

void SlotPool::give_memory_back() {
  multicasts_.clear();
  multicast_bytes_ = 0;
  collect_returned();
  for (std::size_t size_log = 0; size_log < free_.size(); ++size_log) {
    for (const std::uint32_t offset : free_[size_log])
      madvise(heap_.own().data() + offset, std::size_t{1} << size_log,
              MADV_REMOVE);  // a failure only keeps it
  }
}

}  // namespace collc
