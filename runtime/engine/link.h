// One direction of one connection: a first-in, first-out queue of messages with bounded room.
// This is the engine's only seam: sim/ plugs in queues in memory, and runtime/ucx the real ones.
// Nothing blocks.
#pragma once

#include <cstddef>
#include <cstdint>

namespace collc {

/// Identifies a call and its arguments. Every message carries it, so ranks that disagree find out.
using Stamp = std::uint32_t;

/// `count` runs of `width` bytes, each `stride` after the one before.
struct Strided {
  const std::byte* first = nullptr;
  std::size_t width = 0;
  std::size_t stride = 0;
  int count = 0;

  std::size_t bytes() const { return width * count; }
  const std::byte* end() const { return first + (count - 1) * stride + width; }
};

struct Message {
  const std::byte* data = nullptr;
  std::size_t bytes = 0;
  Stamp stamp = 0;
  /// Still in the sender's memory, in runs that are this far apart; 0 if packed.
  /// Call `Inlet::claim` to read it.
  std::size_t lent_stride = 0;
  /// For an outlet of the same kind,
  /// which may pass the message's buffer on instead of filling one of its own.
  void* transferable = nullptr;
};

class Inlet {
 public:
  virtual ~Inlet() = default;

  /// The oldest message, or null. It stays valid until `release`.
  virtual const Message* peek() = 0;
  /// Stops the sender from taking a lent message back, and may move it. False means try again.
  virtual bool claim() { return true; }
  virtual void release() = 0;
};

class Outlet {
 public:
  using Ticket = std::uint64_t;

  virtual ~Outlet() = default;

  /// Where to write the next message, or null if there is no room. `made_from` is a message that the same
  /// step consumes, if any; the result may be that message's own buffer,
  /// and then the caller must go on to `commit`.
  virtual std::byte* reserve(std::size_t bytes, const Message* made_from) = 0;
  virtual void commit(std::size_t bytes, Stamp stamp) = 0;

  /// Whether sending straight from this memory is possible, and better than a copy.
  virtual bool borrows(const Strided& /*data*/) const { return false; }
  /// In place of `commit`. The memory must not change until the loan is returned.
  virtual Ticket lend(const Strided& /*data*/, Stamp /*stamp*/) { return 0; }
  /// Whether the loan is returned.
  /// If `recall` is set, that must come true with no help from the peer's schedule.
  virtual bool returned(Ticket /*ticket*/, bool /*recall*/) { return true; }
};

/// What all ranks have agreed that their links can take.
struct LinkLimits {
  std::size_t slot_bytes = 0;  ///< the longest message
  int burst = 1;               ///< a step may stream its data as this many messages, one behind the other
  std::size_t own_bytes = 16 << 20;  ///< for the chunks that lie in none of the caller's buffers
};

/// A rank's links. `index` counts the connections that it has to one peer, in one direction.
class Links {
 public:
  virtual ~Links() = default;

  virtual Outlet& outlet(int peer, int index) = 0;
  virtual Inlet& inlet(int peer, int index) = 0;
};

}  // namespace collc
