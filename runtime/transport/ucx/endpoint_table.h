#pragma once

#include <unordered_map>
#include <vector>

#include "runtime/transport/ucx/envelope.h"
#include "runtime/transport/ucx/outbox.h"

namespace collc {

class EndpointTable;

/// Another process, and an endpoint to it from the first message on.
class UcxPeer final : public Peer {
 public:
  explicit UcxPeer(EndpointTable& table) : table_(table) {}

  void post(std::string message) override;
  void post(Envelope envelope, std::string text = "");
  std::optional<std::string> loss() override;

  bool is_connected() const { return endpoint_ != nullptr; }
  bool has_address() const { return !address_.empty(); }
  /// From its `EndpointTable::address`.
  void set_address(const std::string& address) { address_ = address; }
  /// Throws PeerLostError, or RunError if this process lacks the descriptors.
  ucx::Endpoint& endpoint();
  /// UCX 1.13 aborts if an endpoint is made on the socket of a peer whose death it has yet to read. So this
  /// takes in all that has come, if there is no endpoint yet. It must not run within the transport's own
  /// progress.
  void prepare_to_connect();
  std::uint64_t endpoints_made() const { return endpoints_made_; }
  /// What UCX chose, as `ucx::Endpoint::transports` has it.
  const std::string& transports();
  bool is_over_tcp() { return transports().starts_with("tcp/"); }
  /// Drops the endpoint, and with it UCX's hold on any buffer, and tells the peer so through a new one.
  void reconnect();
  /// The peer has dropped its first `count` endpoints to us. UCX pairs its n-th with our n-th, and would
  /// break ours at the next keep-alive, under whichever team uses it then. So we move on to an unpaired one.
  void note_dropped(std::uint64_t count);
  /// It has posted something. If our endpoint is broken, that is then only because the peer dropped its end.
  void note_alive() { is_alive_ = loss().has_value(); }

  /// Whether we have sent it data that our exit could still lose.
  bool awaits_data = false;

 private:
  void connect();

  bool is_alive_ = false;
  std::uint32_t endpoints_made_ = 0;
  std::uint32_t endpoints_dropped_by_peer_ = 0;
  EndpointTable& table_;
  std::string address_;
  std::unique_ptr<ucx::Endpoint> endpoint_;
  std::vector<std::unique_ptr<ucx::Endpoint>> retired_;  ///< kept, since they may have messages under way
  std::string transports_;
  std::string loss_;  ///< empty unless connecting has failed
};

/// The process's one worker, and the peers that it knows.
class EndpointTable {
 public:
  /// Throws RunError.
  EndpointTable(ProcessId self, const ucx::Context::Needs& needs);

  ProcessId self() const { return self_; }
  /// The worker's, and a last byte that says whether we can afford error handling.
  std::string address() const { return worker_.address() + (handles_errors_ ? '1' : '0'); }
  ucx::Worker& worker() { return worker_; }
  const std::shared_ptr<const ucx::Context>& context() const { return context_; }

  /// A new one has no address yet.
  UcxPeer& peer(ProcessId process) { return peers_.try_emplace(process, *this).first->second; }
  std::unordered_map<ProcessId, UcxPeer>& peers() { return peers_; }
  bool has_unsent_posts() { return !outbox_.unfinished().empty(); }

 private:
  friend class UcxPeer;

  ProcessId self_;
  std::shared_ptr<const ucx::Context> context_;
  bool handles_errors_ = context_->can_afford_error_handling();
  ucx::Worker worker_;
  ucx::Outbox<Envelope> outbox_;  ///< a post can fail only with its endpoint, which reports that
  std::unordered_map<ProcessId, UcxPeer> peers_;
};

}  // namespace collc
