#include "runtime/transport/ucx/endpoint_table.h"

#include <fmt/core.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <utility>
#include <vector>

#include "collc/error.h"

namespace collc {
namespace {

/// UCX tells of missing descriptors only as an input/output error, or from its own thread not at all.
void require_descriptors(std::size_t count, std::string_view action) {
  std::vector<int> taken;
  for (int descriptor = 0; taken.size() < count && (descriptor = eventfd(0, EFD_CLOEXEC)) >= 0;)
    taken.push_back(descriptor);
  for (const int descriptor : taken) close(descriptor);
  if (rlimit limit{}; taken.size() < count && getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    throw RunError(fmt::format("too few of the process's {} descriptors are left to {}; raise `ulimit -n`",
                               limit.rlim_cur, action));
  }
}

std::shared_ptr<const ucx::Context> start_ucx(const ucx::Context::Needs& needs) {
  constexpr std::size_t kForAWorker = 16;
  require_descriptors(kForAWorker, "start UCX");
  return std::make_shared<const ucx::Context>(needs);
}

}  // namespace

EndpointTable::EndpointTable(ProcessId self, const ucx::Context::Needs& needs)
    : self_(self), context_(start_ucx(needs)), worker_(context_) {}

ucx::Endpoint& UcxPeer::endpoint() {
  while (!endpoint_ || endpoints_made_ <= endpoints_dropped_by_peer_) {
    if (endpoint_) retired_.push_back(std::move(endpoint_));
    connect();
  }
  return *endpoint_;
}

void UcxPeer::prepare_to_connect() {
  constexpr int kMostRounds = 256;
  for (int round = 0; round < kMostRounds && !is_connected() && loss_.empty() && table_.worker_.progress();
       ++round) {
  }
}

void UcxPeer::connect() {
  if (!loss_.empty()) throw PeerLostError(loss_);
  if (!has_address()) throw PeerLostError("its address is not known");
  constexpr std::size_t kForAnEndpoint =
      4;  // over TCP, a socket each way, and room for a peer that comes meanwhile
  require_descriptors(kForAnEndpoint, "connect to another rank");
  ucp_ep_params_t parameters{};
  parameters.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
  parameters.address = reinterpret_cast<const ucp_address_t*>(address_.data());
  try {
    endpoint_ = std::make_unique<ucx::Endpoint>(table_.worker_, parameters,
                                                table_.handles_errors_ && address_.back() == '1');
  } catch (const RunError& error) {
    loss_ = fmt::format("{} (do UCX_TLS and UCX_NET_DEVICES allow a way to it?)", error.what());
    throw PeerLostError(loss_);
  }
  ++endpoints_made_;
}

void UcxPeer::reconnect() {
  endpoint_.reset();
  retired_.clear();
  post({.kind = Envelope::Kind::dropped, .number = endpoints_made_});
}

void UcxPeer::note_dropped(std::uint64_t count) {
  endpoints_dropped_by_peer_ = std::max(endpoints_dropped_by_peer_, static_cast<std::uint32_t>(count));
  is_alive_ = false;
  try {
    if (is_connected()) endpoint();  // only an endpoint tells of the peer's loss
  } catch (const RunError&) {
    // Its next use meets the same error.
  }
}

const std::string& UcxPeer::transports() {
  if (transports_.empty()) transports_ = endpoint().transports();
  return transports_;
}

void UcxPeer::post(std::string message) {
  if (std::exchange(is_alive_, false)) reconnect();  // it waits to hear what has become of its call
  prepare_to_connect();
  post({.kind = Envelope::Kind::post}, std::move(message));
}

void UcxPeer::post(Envelope envelope, std::string text) {
  if (loss()) return;
  table_.outbox_.unfinished();
  envelope.source = table_.self_;
  try {
    text.empty() ? table_.outbox_.send(endpoint(), envelope, UCP_AM_SEND_FLAG_EAGER)
                 : table_.outbox_.send_text(endpoint(), envelope, UCP_AM_SEND_FLAG_EAGER, std::move(text));
  } catch (const RunError&) {
    // It is beyond reach, which whoever waits for it finds out.
  }
}

std::optional<std::string> UcxPeer::loss() {
  if (endpoint_ && endpoint_->status() != UCS_OK)
    return ucx::library().ucs_status_string(endpoint_->status());
  return loss_.empty() ? std::nullopt : std::optional(loss_);
}

}  // namespace collc
