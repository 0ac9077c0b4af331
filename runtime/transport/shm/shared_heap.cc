#include "runtime/transport/shm/shared_heap.h"

#include <algorithm>

#include "runtime/engine/page_buffer.h"

namespace collc {
namespace {

constexpr std::size_t kPageBytes = PageBuffer::kPageBytes;
/// Several times the budget of a rank, so that one segment nearly always does. It is only address space.
/// Segments are mapped side by side, and with a power of two their like buffers would differ only in high
/// address bits. On an AMD EPYC, an allreduce of 64 KiB then takes up to half as long again.
constexpr std::size_t kFirstSegmentBytes = (32 << 20) + 37 * kPageBytes;
constexpr std::size_t kLargestSegmentBytes = 1 << 30;

std::size_t in_whole_pages(std::size_t bytes) { return (bytes + kPageBytes - 1) / kPageBytes * kPageBytes; }

}  // namespace

SharedHeap::SharedHeap(std::size_t header_bytes)
    : first_(&add_segment(kFirstSegmentBytes)), latest_(first_), used_(in_whole_pages(header_bytes)) {}

const Segment& SharedHeap::add_segment(std::size_t bytes) {
  const std::shared_ptr<Segment> segment = Segment::create(bytes);
  return *(mapped_[segment->id()] = segment);
}

SharedAddress SharedHeap::allocate(std::size_t bytes) {
  bytes = in_whole_pages(bytes);
  if (used_ + bytes > latest_->size()) {
    latest_ = &add_segment(std::max(std::min(2 * latest_->size(), kLargestSegmentBytes), kPageBytes + bytes));
    used_ = kPageBytes;  // offset 0 is the null address
  }
  used_ += bytes;
  return {latest_->id(), static_cast<std::uint32_t>(used_ - bytes)};
}

}  // namespace collc
