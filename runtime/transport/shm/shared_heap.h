// A process has one segment for all its life, which its peers map before any message is sent. Nothing has to
// be made or mapped in mid-run, when the kernel's limits might refuse it.
#pragma once

#include <array>
#include <unordered_map>

#include "runtime/transport/doorbell.h"
#include "runtime/transport/shm/cell_ring.h"
#include "runtime/transport/shm/notice_board.h"
#include "runtime/transport/shm/peer_memory.h"
#include "runtime/transport/shm/segment.h"

namespace collc {

/// It means the same in every process of a host. Zeros are the null address.
struct alignas(8) SharedAddress {
  Segment::Id segment;
  std::uint32_t offset;

  explicit operator bool() const { return offset != 0; }
};

/// What all who hold a slot know of it.
struct SlotState {
  /// A message that is still in its sender's memory is `lent`. The receiver makes that `claimed` and then
  /// `read`, unless the sender first makes it `copying` and then `filled`. A claim is given back if the read
  /// fails.
  enum class Content : std::uint8_t { filled, lent, claimed, read, copying };
  /// Of a JointCopy. A sender that cannot write its half leaves it `in_slot`.
  enum class Help : std::uint8_t { none, offered, taken, written, in_slot };

  std::atomic<std::uint32_t> holders;
  std::atomic<Content> content;
  std::atomic<Help> help;
  std::uint8_t size_log;
  std::uint32_t next_returned;
};

/// Where a process has its ring to one peer. It is written once.
struct RingEntry {
  ProcessId receiver;
  std::uint32_t offset;
};

/// At the start of a segment.
struct SegmentHeader {
  static constexpr std::size_t kLargestSegmentBytes = 257 << 20;
  static constexpr std::size_t kLeastSlotBytes = 8 << 10;
  static constexpr std::size_t kMostPeers = 8192;
  static constexpr std::size_t kExhibitBytes = 25 << 10;

  ProcessId process;
  PeerMemory memory;
  alignas(2 * kCacheLine) Doorbell doorbell;
  alignas(2 * kCacheLine) std::atomic<std::uint32_t> returned;  ///< a stack of the offsets of free slots
  alignas(2 * kCacheLine) std::atomic<bool> has_posts;  ///< for a process that is in no call to look at
  alignas(2 * kCacheLine) std::array<std::byte, kExhibitBytes> exhibit;  ///< what it shows its peers
  NoticeBoard notices;
  std::atomic<std::size_t> ring_count;
  std::array<RingEntry, kMostPeers> rings;
  std::array<SlotState, kLargestSegmentBytes / kLeastSlotBytes> slots;  ///< by where they start
};

/// This process's segment, and those of its peers.
class SharedHeap {
 public:
  /// Of up to `most_bytes`, or less where the process's limits say so. Throws RunError.
  explicit SharedHeap(std::size_t most_bytes = SIZE_MAX);

  const Segment& own() const { return *own_; }
  static SegmentHeader& header_of(const Segment& segment) {
    return *reinterpret_cast<SegmentHeader*>(segment.data());
  }
  /// Whole pages of zeros, which are never given back. Null if they would leave less than `to_spare` bytes.
  SharedAddress allocate(std::size_t bytes, std::size_t to_spare = 0);

  /// Maps it, if that is still to do. Throws RunError.
  const Segment& segment(Segment::Id id) {
    const auto known = mapped_.find(id);
    return known != mapped_.end() ? *known->second : *mapped_.emplace(id, Segment::attach(id)).first->second;
  }
  void unmap(Segment::Id id) { mapped_.erase(id); }
  std::byte* resolve(SharedAddress address) { return segment(address.segment).data() + address.offset; }

 private:
  std::shared_ptr<Segment> own_;
  std::unordered_map<Segment::Id, std::shared_ptr<Segment>> mapped_;
  std::size_t used_;
};

}  // namespace collc
