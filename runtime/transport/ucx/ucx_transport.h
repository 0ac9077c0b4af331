// All that a process sends and receives through UCX. One thread at a time may use it.
#pragma once

#include <map>

#include "compiler/schedule/buffering.h"
#include "runtime/transport/ucx/event_watcher.h"
#include "runtime/transport/ucx/network_queue.h"

namespace collc {

/// The network queues of one member. A peer's message may make them before the member exists.
class MemberQueues {
 public:
  explicit MemberQueues(ucx::RegistrationCache& registrations) : call_buffers_(registrations) {}

  ucx::CallBuffers& call_buffers() { return call_buffers_; }
  void move_sends() {
    for (NetworkQueue* queue : sending_) queue->finish_sends();
  }
  /// True once all that was sent has left. Only then may a call end, since nobody drives UCX after it.
  bool drain();
  /// The ranks of the sends that are not finished.
  std::vector<int> receivers() const;
  /// For a failed call, whose buffers the caller may now free. An endpoint that still reads them is
  /// replaced.
  void abandon_sends();

 private:
  friend class UcxTransport;

  ucx::CallBuffers call_buffers_;
  std::map<std::uint64_t, std::unique_ptr<NetworkQueue>> queues_;
  std::vector<NetworkQueue*> sending_;
  bool is_closed_ = false;
};

class UcxTransport {
 public:
  /// Throws RunError.
  UcxTransport(ProcessId self, const ucx::Context::Needs& needs, Inbox& inbox);
  UcxTransport(const UcxTransport&) = delete;
  UcxTransport& operator=(const UcxTransport&) = delete;

  std::string address() { return endpoints_.address(); }
  UcxPeer& peer(ProcessId process) { return endpoints_.peer(process); }

  MemberQueues& queues_of(MemberId member) {
    return members_.try_emplace(member, registrations_).first->second;
  }
  NetworkQueue& queue(QueueAddress address, UcxPeer& peer, Transport transport, std::uint64_t depth,
                      std::size_t slot_bytes);
  /// Its queues go once UCX is done with them. What arrives for it later is dropped.
  void close(MemberId member);
  void destroy_closed_queues();

  /// Whether anything happened.
  bool progress() { return endpoints_.worker().progress(); }
  bool has_unsent_posts() { return endpoints_.has_unsent_posts(); }
  bool wakes_sleepers() const { return wakes_sleepers_; }
  /// Has UCX's next event ring the doorbell. False if there is one already.
  bool arm(Doorbell& doorbell);

  bool has_had_queues() const { return has_had_queues_; }
  /// Closing a socket may discard what is still in it, so a process asks its receivers before it exits.
  void announce_exit();
  bool must_outlive_messages();

 private:
  void dispatch(const ucx::Arrival& arrival);
  void deliver(const Envelope& envelope, const ucx::Arrival& arrival);

  Inbox& inbox_;
  EndpointTable endpoints_;
  bool wakes_sleepers_ = endpoints_.context()->wakes_sleepers();
  BufferPool buffers_;
  ucx::RegistrationCache registrations_{endpoints_.context()};
  std::unordered_map<MemberId, MemberQueues> members_;
  bool has_had_queues_ = false;
  std::vector<MemberId> closing_;
  std::deque<MemberId> recently_closed_;
  std::optional<EventWatcher> watcher_;
};

}  // namespace collc
