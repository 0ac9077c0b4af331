#pragma once

#include <list>

#include "compiler/support/clock.h"
#include "runtime/transport/ucx/handles.h"

namespace collc::ucx {

/// Active messages that UCX is still sending, and what they need until then.
template <class Header>
class Outbox {
 public:
  struct Item {
    Header header;
    std::shared_ptr<const void> owner;
    Request request{};
    double sent = clock_seconds();
  };

  /// `owner` keeps the payload alive.
  void send(Endpoint& endpoint, const Header& header, std::uint32_t flags, Payload payload = {},
            std::shared_ptr<const void> owner = {}) {
    Item& item = items_.emplace_back(Item{header, std::move(owner)});
    item.request = endpoint.send(std::as_bytes(std::span(&item.header, 1)), payload, flags);
  }

  void send_text(Endpoint& endpoint, const Header& header, std::uint32_t flags, std::string text) {
    const auto kept = std::make_shared<const std::string>(std::move(text));
    send(endpoint, header, flags, {kept->data(), kept->size()}, kept);
  }

  /// Oldest first.
  const std::list<Item>& unfinished() {
    items_.remove_if([&](Item& item) {
      const ucs_status_t status = item.request.status();
      if (UCS_STATUS_IS_ERR(status)) status_ = status;
      return status != UCS_INPROGRESS;
    });
    return items_;
  }

  /// UCS_OK, or why a send failed.
  ucs_status_t status() const { return status_; }

 private:
  std::list<Item> items_;
  ucs_status_t status_ = UCS_OK;
};

}  // namespace collc::ucx
