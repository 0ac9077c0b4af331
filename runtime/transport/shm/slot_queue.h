// A link inside a host: a ring of cells in memory that both ends have mapped.
// No system call, and no UCX call.
#pragma once

#include <vector>

#include "runtime/engine/queue.h"
#include "runtime/transport/shm/slot_arena.h"

namespace collc {

class SlotSendQueue final : public SendQueue {
 public:
  /// `receiver` is a position in the host.
  SlotSendQueue(SlotArena& arena, SlotRing ring, const LendableSegments& segments, int receiver);

  std::byte* reserve(std::size_t bytes, const Message* made_from) override;
  void commit(std::size_t bytes, CallSignature signature) override;
  bool prefers_zero_copy(const Strided& data) const override { return find_segment(data) != segments_.end(); }
  Ticket send_zero_copy(const Strided& data, CallSignature signature) override;
  bool is_complete(Ticket ticket, bool is_urgent) override;

 private:
  SlotCell& cell(std::uint64_t number) const { return ring_.cells[number & (cells_ - 1)]; }
  BufferId& next_buffer() const { return ring_.buffers[large_sent_ & (buffer_free_at_.size() - 1)]; }
  bool has_released(std::uint64_t messages);
  void publish(SlotCell::Form form, std::size_t bytes, CallSignature signature);
  LendableSegments::const_iterator find_segment(const Strided& data) const;

  SlotArena& arena_;
  SlotRing ring_;
  const LendableSegments& segments_;
  SlotArena::Spare& spare_;
  std::uint64_t cells_;
  std::uint64_t sent_ = 0;
  std::uint64_t known_released_ = 0;  ///< spares a look at the receiver's cache line while there is room
  std::uint64_t large_sent_ = 0;
  std::vector<std::uint64_t> buffer_free_at_;  ///< by buffer of the ring: how many messages must be released
  std::optional<BufferId> reserved_;
  std::vector<Strided> zero_copy_sends_;  ///< by cell
};

class SlotReceiveQueue final : public ReceiveQueue {
 public:
  /// `sender` is a position in the host.
  SlotReceiveQueue(SlotArena& arena, SlotRing ring, const LendableSegments& segments, int sender);

  const Message* peek() override;
  bool claim() override;
  void release() override;

  /// Takes `replacement` for the buffer of the message at hand, which is then the caller's.
  BufferId trade(BufferId replacement);

 private:
  SlotCell& cell() const { return ring_.cells[released_ & (cells_ - 1)]; }
  void describe_large(SlotCell::Form form);

  SlotArena& arena_;
  SlotRing ring_;
  const LendableSegments& segments_;
  int sender_;
  std::uint64_t cells_;
  std::uint64_t released_ = 0;
  std::uint64_t large_released_ = 0;
  Message message_;
  std::optional<BufferId> replacement_;
};

}  // namespace collc
