// Slots carry the messages that are too long for a cell. A slot changes hands: its receiver may pass the
// message on in it, or send its own next one in it, since a line that a core has just read is cheap to write.
// Whoever holds it last returns it to the process in whose segment it lies.
#pragma once

#include <utility>
#include <vector>

#include "runtime/transport/shm/shared_heap.h"

namespace collc {

/// One holder's share of a slot, or of none.
class Slot {
 public:
  Slot() = default;
  /// Takes over the share that another process has handed over.
  Slot(const Segment& segment, std::uint32_t offset) : segment_(&segment), offset_(offset) {}
  Slot(Slot&& other) noexcept : segment_(std::exchange(other.segment_, nullptr)), offset_(other.offset_) {}
  Slot& operator=(Slot&& other) noexcept {
    const Slot old(std::move(*this));
    segment_ = std::exchange(other.segment_, nullptr);
    offset_ = other.offset_;
    return *this;
  }
  ~Slot() {
    if (segment_ != nullptr) let_go();
  }

  explicit operator bool() const { return segment_ != nullptr; }
  std::byte* data() const { return segment_->data() + offset_; }
  std::size_t size() const { return std::size_t{1} << state().size_log; }
  bool lies_in(const Segment& segment) const { return segment_ == &segment; }
  SlotState& state() const {
    return SharedHeap::header_of(*segment_).slots[offset_ / SegmentHeader::kLeastSlotBytes];
  }
  bool is_shared() const { return state().holders.load(std::memory_order_acquire) > 1; }

  Slot share() const {
    state().holders.fetch_add(1, std::memory_order_relaxed);
    return {*segment_, offset_};
  }
  SharedAddress hand_over() { return {std::exchange(segment_, nullptr)->id(), offset_}; }

 private:
  void let_go();

  const Segment* segment_ = nullptr;
  std::uint32_t offset_ = 0;
};

class SlotPool {
 public:
  static constexpr std::size_t kLargestSlotBytes = 256 << 10;

  explicit SlotPool(SharedHeap& heap) : heap_(heap) {}

  /// `size` is a power of two. There may be none.
  /// It prefers one that `reader` has read before, since that process has its pages mapped.
  Slot take(std::size_t size, const void* reader = nullptr);
  /// A share of the slot that has this data for several ranks of the host; it is written only once. There may
  /// be none.
  Slot multicast(const MulticastId& id, const Strided& data, std::size_t size);

  /// Whether a slot has been taken since the last time.
  bool take_use() { return std::exchange(is_used_, false); }
  /// That of the slots that nobody holds.
  void give_memory_back();

 private:
  struct Multicast {
    MulticastId holds;
    Slot slot;
  };

  void collect_returned();
  /// Whether one was last read by `reader`.
  bool bring_to_back(std::vector<std::uint32_t>& free, const void* reader);
  const void*& last_reader_of(std::uint32_t offset);
  Multicast* room_for_multicast(std::size_t size);

  SharedHeap& heap_;
  std::vector<const void*> last_readers_;
  bool is_used_ = false;
  std::array<std::vector<std::uint32_t>, 32> free_;  ///< offsets, by the logarithm of their size
  std::vector<Multicast> multicasts_;                ///< in the order in which they were last written
  std::size_t multicast_bytes_ = 0;
};

}  // namespace collc
