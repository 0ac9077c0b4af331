// One process's side of the shared memory of its host. One thread at a time may use it.
#pragma once

#include <functional>
#include <map>
#include <memory_resource>

#include "runtime/transport/shm/shm_peer.h"

namespace collc {

class ShmTransport {
 public:
  /// Throws RunError if there is no shared memory to be had.
  explicit ShmTransport(ProcessId self, std::size_t most_bytes = SIZE_MAX);

  Segment::Id segment_id() const { return heap_.own().id(); }
  NoticeBoard& notices() { return header_.notices; }
  std::byte* exhibit() { return header_.exhibit.data(); }
  /// Whether a peer has posted since the last time. Any thread may ask.
  bool take_news_of_posts() { return header_.has_posts.exchange(false); }
  Doorbell& doorbell() { return header_.doorbell; }

  /// Of the ring to each of so many peers.
  static std::size_t ring_capacity(int peers) { return (peers < 16 ? 32 : peers < 32 ? 16 : 8) << 10; }
  /// `peers` is how many the process has in the team. Throws RunError.
  void attach(ProcessId process, Segment::Id segment, int peers);
  /// Null unless it has been attached, and not forgotten.
  ShmPeer* find_peer(ProcessId process);
  Mailbox<Parcel>& mailbox_of(MemberId member) { return mailroom_.open(member); }

  /// Wakes the peers that have news. It must follow any use of the queues, before we wait or return.
  void wake_peers() {
    while (ShmPeer* peer = with_news_) {
      with_news_ = peer->next_with_news_;
      peer->has_news_ = false;
      peer->header_.doorbell.ring();
    }
  }
  /// Sends what had found no room, and says whether that was anything.
  bool progress() { return !with_unsent_.empty() && send_unsent(); }
  /// For when nothing moves: empties all rings, collects the posts, and has refused queues ask for grants.
  void exchange_posts(Inbox& inbox);
  /// What has come for this member, or comes later, is dropped.
  void close(MemberId member);
  /// Gives back the slots if none was used since the last time.
  void trim();
  /// Unmaps the segments of processes that have ended, unless they are still `is_needed`.
  void forget_lost_peers(const std::function<bool(ProcessId)>& is_needed);

 private:
  friend class ShmPeer;

  bool send_unsent();

  SharedHeap heap_;
  SegmentHeader& header_;
  SlotPool slots_{heap_};
  ShmPeer* with_news_ = nullptr;  ///< the first of a list
  std::vector<ShmPeer*> with_unsent_;
  Mailroom<Parcel> mailroom_;
  /// Keeps all that a call touches on a few pages, which counts where ranks take turns with a core and its
  /// TLB.
  std::pmr::monotonic_buffer_resource arena_{16 << 10};
  std::pmr::map<ProcessId, ShmPeer> peers_{&arena_};
};

inline SlotPool& ShmPeer::slot_pool() { return transport_.slots_; }

inline void ShmPeer::note_news() {
  if (!std::exchange(has_news_, true)) next_with_news_ = std::exchange(transport_.with_news_, this);
}

}  // namespace collc
