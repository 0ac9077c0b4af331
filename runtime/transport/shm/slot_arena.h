// The shared memory behind the links inside a host.
#pragma once

#include <array>
#include <atomic>

#include "runtime/transport/shm/shared_segment.h"

namespace collc {

inline constexpr std::size_t kCacheLine = 64;

/// Names a buffer in any rank's arena.
/// Buffers change hands, so that each core next writes what it has just read.
using BufferId = std::uint32_t;

/// One message's header. A short message follows it in the same cache line, and arrives with it.
struct alignas(kCacheLine) SlotCell {
  static constexpr std::size_t kInlineBytes = 16 * kCacheLine + 48;

  /// A loan goes from `lent` either to `claimed`, by the receiver, or through `recalling` to `buffered`.
  enum class Form : std::uint8_t { inline_data, buffered, lent, claimed, recalling };
  struct ZeroCopySend {
    std::uint32_t segment;
    std::size_t offset;
    std::size_t stride;
  };

  std::atomic<std::uint16_t> number;  ///< of the message, plus one; stored last
  std::atomic<Form> form;
  CallSignature signature;
  std::uint32_t bytes;
  BufferId buffer;
  union {
    std::array<std::byte, kInlineBytes> data;
    ZeroCopySend zero_copy;
  };
};

/// The place of one link in its receiver's arena.
struct SlotRing {
  std::atomic<std::uint64_t>* released;  ///< messages; only the receiver writes it
  BufferId* buffers;                     ///< one for each large message that may be under way
  SlotCell* cells;
};

class SlotArena {
 public:
  struct Geometry {
    int queues_per_peer;
    int cells;    ///< a power of two
    int buffers;  ///< the same
    std::size_t buffer_bytes;
  };

  /// A buffer that this rank holds outside any link. There is one for each peer, so that buffers stay between
  /// the few processes that have their pages mapped already.
  struct Spare {
    BufferId id;
    bool just_read = false;
  };

  /// Collective.
  SlotArena(Bootstrap& bootstrap, EndpointTable& peers, const Hosts& hosts, Geometry geometry);

  bool is_shared() const { return segment_.is_shared(); }
  const Geometry& geometry() const { return geometry_; }
  std::size_t size() const { return segment_.size(); }

  /// Ranks are given by position in the host.
  SlotRing ring(int sender, int receiver, int index) const {
    return ring_in(segment_.of(receiver), ring_number(sender, receiver, index));
  }
  std::byte* address(BufferId id) const {
    return segment_.of(static_cast<int>(id >> kOwnerShift)) + buffers_offset_ +
           (id & ((1U << kOwnerShift) - 1)) * buffer_stride_;
  }
  Spare& spare(int peer) { return spares_[peer]; }
  void detach() { segment_.detach(); }

 private:
  static constexpr int kOwnerShift = 20;

  int ring_number(int sender, int receiver, int index) const {
    return (sender < receiver ? sender : sender - 1) * geometry_.queues_per_peer + index;
  }
  SlotRing ring_in(std::byte* arena, int number) const;
  void initialise(std::byte* arena);

  Geometry geometry_;
  int rings_;
  std::size_t ring_head_bytes_;
  std::size_t ring_bytes_;
  std::size_t buffers_offset_;
  std::size_t buffer_stride_;
  BufferId first_buffer_;
  std::vector<Spare> spares_;
  SharedSegment segment_;
};

}  // namespace collc
