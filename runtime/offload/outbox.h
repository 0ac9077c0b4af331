#pragma once

#include "runtime/offload/protocol.h"
#include "runtime/transport/ucx/outbox.h"

namespace collc::offload {

/// What one end of a connection is still sending.
class Outbox {
 public:
  /// `owner` keeps the payload alive.
  void send(ucx::Endpoint& endpoint, const Header& header, ucx::Payload payload = {},
            std::shared_ptr<const void> owner = {});
  void send_text(ucx::Endpoint& endpoint, const Header& header, std::string text);
  /// How many are not done; of this request only, if one is named.
  std::size_t pending(std::optional<std::uint64_t> request = std::nullopt);
  std::size_t pending_results();
  /// Seconds since the oldest message that is not done was sent.
  double longest_wait();
  /// UCS_OK, or why a send failed.
  ucs_status_t status() const { return messages_.status(); }

 private:
  ucx::Outbox<Header> messages_;
};

}  // namespace collc::offload
