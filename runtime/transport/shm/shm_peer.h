#pragma once

#include "runtime/transport/mailbox.h"
#include "runtime/transport/shm/shm_sender.h"

namespace collc {

class ShmTransport;

/// Another process of this host: the ring to it, and the ring from it.
class ShmPeer final : public Peer {
 public:
  static constexpr const char* kEnded = "its process has ended";

  /// Throws RunError if there is no room for a ring.
  ShmPeer(ShmTransport& transport, const Segment& segment, std::size_t ring_capacity);

  void post(std::string message) override;
  std::optional<std::string> loss() override;
  const NoticeBoard& notices() const { return header_.notices; }
  const std::byte* exhibit() const { return header_.exhibit.data(); }
  const PeerMemory& memory() const { return header_.memory; }
  /// It may be asleep, and waiting for what we have just done.
  void note_news();

  ShmSender& sender() { return sender_; }
  SlotPool& slot_pool();
  /// There may be none.
  Slot take_slot(std::size_t size);
  /// Sends what had found no room. It may be that the peer, too, waits for room, so this also makes some.
  bool send_unsent();
  /// The ring to it is full, or a queue is out of credit.
  [[gnu::noinline]] void note_blocked();

  /// The oldest cell that is still in the ring from it, or null.
  const Cell* head() { return incoming_ || find_incoming_ring() ? incoming_->head() : nullptr; }
  /// The queue's next message in the ring: a cell at its head, or else in `parcel`, or nothing. What comes
  /// before it goes to the mailboxes.
  const Cell* find_message(const QueueKey& key, std::optional<Parcel>& parcel);
  /// For a message at the head of the ring.
  void release(const Cell& head) {
    const std::size_t cost = cost_of_copy(head.bytes);
    incoming_->pop();
    incoming_->settle(cost);
    note_news();
  }
  void release(Parcel parcel);
  void grant(const QueueKey& key, std::uint32_t messages);
  /// The sender must copy its loans from now on.
  void give_up_fetching() { incoming_->ring().receiver_can_fetch = false; }
  /// Whether the kernel lets us reach its memory.
  bool can_fetch() { return (incoming_ || find_incoming_ring()) && incoming_->ring().receiver_can_fetch; }
  void note(const WayMeter::Sample& sample);

 private:
  friend class ShmTransport;

  [[gnu::noinline]] bool find_incoming_ring();
  /// Takes the head out of the ring. It is a message unless it is only a part of one, or for this object.
  std::optional<Parcel> unload(const Cell& head);
  std::optional<Parcel> add_fragment(const Cell& head);
  void keep(const QueueKey& key, Parcel parcel);
  void empty_ring();

  ShmTransport& transport_;
  SegmentHeader& header_;
  ShmPeer* next_with_news_ = nullptr;
  bool has_news_ = false;
  std::optional<RingReader> incoming_;
  ShmSender sender_;
  const Segment& segment_;
  std::size_t rings_seen_ = 0;
  Slot spare_;  ///< that this core has just read
  std::unique_ptr<WayMeter> meter_;
  std::optional<Parcel> assembling_;
  std::size_t assembled_bytes_ = 0;
  std::list<std::string> posts_;
};

}  // namespace collc
