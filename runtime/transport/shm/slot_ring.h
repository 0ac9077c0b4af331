// The lock-free protocol inside a host: a ring of cells that one process writes and one reads, with no system
// call. A short message lies in its cell, and a long one in a buffer that the cell names.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <optional>
#include <vector>

#include "runtime/engine/queue.h"
#include "runtime/transport/shm/shared_heap.h"

namespace collc {

inline constexpr std::size_t kCacheLine = 64;

/// Tells whose message a cell holds, since queues take turns with a ring.
using QueueKey = std::uint64_t;

struct RingGeometry {
  std::uint32_t cells;    ///< a power of two
  std::uint32_t buffers;  ///< a power of two, or none
  std::size_t buffer_bytes;

  bool operator==(const RingGeometry&) const = default;
};

/// The start of a short message shares the header's cache line, and arrives with it.
struct alignas(kCacheLine) SlotCell {
  static constexpr std::size_t kInlineBytes = 16 * kCacheLine + 48;
  static constexpr std::uint16_t kLong = 0xffff;

  /// `zero_copy` becomes either `claimed`, by the receiver, or `copying` and then `buffered`, by the sender.
  enum class Form : std::uint32_t { buffered, zero_copy, claimed, copying };
  struct LongMessage {
    Form form;
    std::uint32_t bytes;
    SharedAddress buffer;
    Segment::Id source_segment;  ///< the three sources are for zero copy
    std::size_t source_offset;
    std::size_t source_stride;
  };

  std::atomic_ref<Form> form() { return std::atomic_ref(long_message.form); }

  QueueKey key;
  CallSignature signature;
  std::uint16_t inline_bytes;         ///< or `kLong`
  std::atomic<std::uint16_t> number;  ///< of the message, plus one; stored last
  union {
    std::array<std::byte, kInlineBytes> data;
    LongMessage long_message;
  };
};

/// The head of a ring. The free buffers and the cells follow it.
struct SlotRing {
  /// In memory of the sender's, who must then tell the receiver of it.
  static SharedAddress create(SharedHeap& heap, RingGeometry geometry);

  /// One for each long message that may be under way. The receiver puts them back.
  SharedAddress* buffers() { return reinterpret_cast<SharedAddress*>(&released + 1); }
  SlotCell* cells();

  RingGeometry geometry;
  /// Processors fetch lines in pairs, so what the receiver writes is kept two lines from the rest.
  alignas(2 * kCacheLine) std::atomic<std::uint64_t> released;
};

/// A buffer that a process holds outside any ring, one for each peer. A line that this core has just read is
/// cheaper to write than one that the other core read last, so buffers change hands.
struct SpareBuffer {
  SharedAddress address{};
  bool just_read = false;
};

/// Users' buffers that peers read in place.
struct SharedBuffers {
  std::map<Segment::Id, const Segment*> own;
  std::map<Segment::Id, const Segment*> peers;

  /// Null unless it is one of our own.
  const Segment* holding(const Strided& data) const;
};

class RingReader {
 public:
  RingReader(SharedHeap& heap, SlotRing& ring, SpareBuffer& spare)
      : heap_(heap), ring_(ring), cells_(ring.cells()), cell_mask_(ring.geometry.cells - 1), spare_(spare) {}

  bool has_message_for(QueueKey key) const {
    return cell().number.load(std::memory_order_acquire) == static_cast<std::uint16_t>(released_ + 1) &&
           cell().key == key;
  }

  /// These four need such a message. They do what `ReceiveQueue` says.
  const Message* peek(const SharedBuffers& buffers) {
    message_ = {.data = cell().data.data(), .bytes = cell().inline_bytes, .signature = cell().signature};
    if (cell().inline_bytes == SlotCell::kLong) describe_long(buffers);
    return &message_;
  }
  bool claim();
  void release() {
    if (cell().inline_bytes == SlotCell::kLong) return_buffer();
    ring_.released.store(++released_, std::memory_order_release);
  }
  /// Takes `replacement` for the message's buffer, which is then the caller's.
  SharedAddress trade(SharedAddress replacement);

 private:
  SlotCell& cell() const { return cells_[released_ & cell_mask_]; }
  void describe_long(const SharedBuffers& buffers);
  void describe_buffered();
  void return_buffer();

  SharedHeap& heap_;
  SlotRing& ring_;
  SlotCell* cells_;
  std::uint64_t cell_mask_;
  SpareBuffer& spare_;
  std::uint64_t released_ = 0;
  std::uint64_t long_released_ = 0;
  Message message_;
  std::optional<SharedAddress> replacement_;
};

/// Its functions do what `SendQueue` says.
class RingWriter {
 public:
  RingWriter(SharedHeap& heap, SlotRing& ring, SpareBuffer& spare);

  const RingGeometry& geometry() const { return geometry_; }
  bool is_empty() { return has_released(sent_); }

  std::byte* reserve(std::size_t bytes, const Message* made_from) {
    if (sent_ >= geometry_.cells && !has_released(sent_ - geometry_.cells + 1)) return nullptr;
    return bytes <= SlotCell::kInlineBytes ? cell(sent_).data.data() : reserve_buffer(made_from);
  }
  void commit(QueueKey key, std::size_t bytes, CallSignature signature) {
    if (bytes > SlotCell::kInlineBytes) fill_long(SlotCell::Form::buffered, bytes);
    publish(key, bytes, signature);
  }
  /// The data is longer than a cell, and lies in `source`. Returns the message's number.
  std::uint64_t send_zero_copy(QueueKey key, const Segment& source, const Strided& data,
                               CallSignature signature);
  bool is_complete(std::uint64_t number, bool is_urgent);

 private:
  SlotCell& cell(std::uint64_t number) const { return cells_[number & (geometry_.cells - 1)]; }
  bool has_released(std::uint64_t messages) {
    return known_released_ >= messages ||
           (known_released_ = ring_.released.load(std::memory_order_acquire)) >= messages;
  }
  std::byte* reserve_buffer(const Message* made_from);
  void fill_long(SlotCell::Form form, std::size_t bytes);

  void publish(QueueKey key, std::size_t bytes, CallSignature signature) {
    SlotCell& next = cell(sent_);
    next.key = key;
    next.signature = signature;
    next.inline_bytes = bytes <= SlotCell::kInlineBytes ? static_cast<std::uint16_t>(bytes) : SlotCell::kLong;
    next.number.store(static_cast<std::uint16_t>(++sent_), std::memory_order_release);
    // Takes the next cell's line from the receiver's cache now, while we would only be waiting.
    if (sent_ - known_released_ < geometry_.cells) cell(sent_).signature = 0;
  }

  SharedHeap& heap_;
  SlotRing& ring_;
  SlotCell* cells_;
  RingGeometry geometry_;
  SpareBuffer& spare_;
  std::uint64_t sent_ = 0;
  std::uint64_t known_released_ = 0;  ///< spares a look at the receiver's cache line while there is room
  std::uint64_t long_sent_ = 0;
  std::vector<std::uint64_t> buffer_free_at_;  ///< by buffer of the ring: how many messages must be released
  std::optional<SharedAddress> reserved_;
  std::vector<Strided> sources_;  ///< of zero-copy sends, by cell
};

}  // namespace collc
