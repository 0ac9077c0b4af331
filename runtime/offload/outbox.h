#pragma once

#include <list>

#include "compiler/support/clock.h"
#include "runtime/offload/protocol.h"

namespace collc::offload {

/// Messages that UCX is still sending, and what they need until then.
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
  ucs_status_t status() const { return status_; }

 private:
  struct Item {
    Header header;
    std::shared_ptr<const void> owner;
    ucx::Request request{};
    double sent = clock_seconds();
  };

  std::list<Item> items_;
  ucs_status_t status_ = UCS_OK;
};

}  // namespace collc::offload
