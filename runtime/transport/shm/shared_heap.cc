#include "runtime/transport/shm/shared_heap.h"

#include <algorithm>

namespace collc {
namespace {

/// Several times the budget of a rank, so that one segment nearly always does. It is only address space.
/// Segments are mapped side by side, and with a power of two their like buffers would differ only in high
/// address bits. On an AMD EPYC, an allreduce of 64 KiB then takes up to half as long again.
constexpr std::size_t kFirstSegmentBytes = (32 << 20) + 37 * SharedHeap::kHeaderBytes;
constexpr std::size_t kLargestSegmentBytes = 1 << 30;

}  // namespace

SharedHeap::SharedHeap() : first_(&add_segment(kFirstSegmentBytes)), latest_(first_) {}

const Segment& SharedHeap::add_segment(std::size_t bytes) {
  const std::shared_ptr<Segment> segment = Segment::create(bytes);
  return *(mapped_[segment->id()] = segment);
}

SharedAddress SharedHeap::allocate(std::size_t bytes) {
  bytes = (bytes + kHeaderBytes - 1) / kHeaderBytes * kHeaderBytes;
  if (used_ + bytes > latest_->size()) {
    latest_ =
        &add_segment(std::max(std::min(2 * latest_->size(), kLargestSegmentBytes), kHeaderBytes + bytes));
    used_ = kHeaderBytes;
  }
  used_ += bytes;
  return {latest_->id(), static_cast<std::uint32_t>(used_ - bytes)};
}

}  // namespace collc
