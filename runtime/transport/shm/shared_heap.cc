#include "runtime/transport/shm/shared_heap.h"

#include <sys/resource.h>

#include <bit>
#include <fstream>

#include "collc/error.h"
#include "runtime/kernels/page_buffer.h"

namespace collc {
namespace {

constexpr std::size_t kPageBytes = PageBuffer::kPageBytes;
/// A page takes memory only once it is touched, so this is only address space.
constexpr std::size_t kUsualBytes = 256 << 20;
constexpr std::size_t kLeastBytes = 2 << 20;
/// Segments are mapped side by side, and with a power of two their like slots would differ only in high
/// address bits. On an AMD EPYC, an allreduce of 64 KiB then takes up to half as long again.
constexpr std::size_t kOddBytes = 37 * kPageBytes;
static_assert(kUsualBytes + kOddBytes <= SegmentHeader::kLargestSegmentBytes);
static_assert(sizeof(SegmentHeader) < kLeastBytes / 2);

std::size_t in_whole_pages(std::size_t bytes) { return (bytes + kPageBytes - 1) / kPageBytes * kPageBytes; }

/// Under `ulimit -v`, the segments of a host with 128 ranks should take a quarter of what is left.
std::size_t affordable_bytes() {
  constexpr std::size_t kShares = 512;
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return kUsualBytes;
  std::size_t mapped_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages;
  return (limit.rlim_cur - std::min<std::size_t>(limit.rlim_cur, mapped_pages * kPageBytes)) / kShares;
}

std::shared_ptr<Segment> largest_segment(std::size_t most_bytes) {
  for (std::size_t bytes = std::bit_floor(std::clamp(most_bytes, kLeastBytes, kUsualBytes));; bytes /= 2) {
    try {
      return Segment::create(bytes + kOddBytes, Segment::Use::sparse);
    } catch (const RunError&) {
      if (bytes == kLeastBytes) throw;
    }
  }
}

}  // namespace

SharedHeap::SharedHeap(std::size_t most_bytes)
    : own_(largest_segment(std::min(most_bytes, affordable_bytes()))),
      mapped_{{own_->id(), own_}},
      used_(in_whole_pages(sizeof(SegmentHeader))) {}

SharedAddress SharedHeap::allocate(std::size_t bytes, std::size_t to_spare) {
  bytes = in_whole_pages(bytes);
  if (used_ + bytes + to_spare > own_->size()) return {};
  used_ += bytes;
  return {own_->id(), static_cast<std::uint32_t>(used_ - bytes)};
}

}  // namespace collc
