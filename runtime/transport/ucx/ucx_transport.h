// All that a process sends and receives through UCX. One thread at a time may use it.
#pragma once

#include "runtime/transport/ucx/call_stream.h"
#include "runtime/transport/ucx/event_watcher.h"
#include "runtime/transport/ucx/network_link.h"
#include "runtime/transport/ucx/registrations.h"

namespace collc {

class UcxTransport {
 public:
  /// Throws RunError.
  UcxTransport(ProcessId self, const ucx::Context::Needs& needs, Inbox& inbox);
  UcxTransport(const UcxTransport&) = delete;
  UcxTransport& operator=(const UcxTransport&) = delete;

  /// How long messages move.
  Transport kind() const { return kind_; }
  std::string address() { return endpoints_.address(); }
  UcxPeer& peer(ProcessId process) { return endpoints_.peer(process); }
  NetworkLink& link(ProcessId process) {
    return links_.try_emplace(process, *this, peer(process)).first->second;
  }
  Mailbox<NetworkParcel>& mailbox_of(MemberId member) { return mailroom_.open(member); }
  /// What has come for this member, or comes later, is dropped.
  void close(MemberId member);

  BufferPool& buffers() { return buffers_; }
  ucx::RegistrationCache& registrations() { return registrations_; }
  /// Memory that a peer may fetch from.
  ucx::MappedMemory take_exposable(std::size_t bytes);
  /// Frees the buffers if none was used since the last time.
  void trim();

  /// Sends the batches.
  void flush();
  /// Whether anything happened.
  bool progress();
  /// Whether some message needs more progress in order to leave.
  bool has_undrained() { return drain(true); }
  /// Whether some message has yet to leave. It spends none on making sure, and may hold short ones for the
  /// next call's.
  bool end_call() { return drain(false); }
  bool is_holding() { return is_holding_; }
  bool has_unsent_posts() { return endpoints_.has_unsent_posts(); }
  /// For when nothing moves.
  void ask_for_grants();
  bool wakes_sleepers() const { return wakes_sleepers_; }
  /// Has UCX's next event ring the doorbell. False if there is one already.
  bool arm(Doorbell& doorbell);

  bool has_had_queues() const { return !links_.empty(); }
  /// Closing a socket may discard what is still in it, so a process asks its receivers before it exits.
  void announce_exit();
  bool must_outlive_messages();

 private:
  friend class NetworkLink;

  void dispatch(const ucx::Arrival& arrival);
  bool drain(bool is_thorough);

  Transport kind_;
  Inbox& inbox_;
  EndpointTable endpoints_;
  bool wakes_sleepers_ = endpoints_.context()->wakes_sleepers();
  BufferPool buffers_;
  std::vector<ucx::MappedMemory> idle_exposable_;
  ucx::RegistrationCache registrations_{endpoints_.context()};
  Mailroom<NetworkParcel> mailroom_;
  std::unordered_map<ProcessId, NetworkLink> links_;
  std::vector<NetworkLink*> busy_;
  std::vector<NetworkLink*> undrained_;  ///< that have been busy since they were last drained
  CallStream stream_;
  bool is_holding_ = false;
  std::optional<EventWatcher> watcher_;
};

}  // namespace collc
