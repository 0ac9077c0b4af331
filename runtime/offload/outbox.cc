#include "runtime/offload/outbox.h"

#include <algorithm>

#include "compiler/support/clock.h"

namespace collc::offload {

void Outbox::send(ucx::Endpoint& endpoint, const Header& header, ucx::Payload payload,
                  std::shared_ptr<const void> owner) {
  const bool is_bulk = header.kind == Header::Kind::request || header.kind == Header::Kind::result;
  Item& item = items_.emplace_back(Item{header, std::move(owner)});
  item.request = endpoint.send(std::as_bytes(std::span(&item.header, 1)), payload,
                               UCP_AM_SEND_FLAG_REPLY | (is_bulk ? 0 : UCP_AM_SEND_FLAG_EAGER));
}

void Outbox::send_text(ucx::Endpoint& endpoint, const Header& header, std::string text) {
  const auto kept = std::make_shared<const std::string>(std::move(text));
  send(endpoint, header, {kept->data(), kept->size()}, kept);
}

std::size_t Outbox::pending(std::optional<std::uint64_t> request) {
  items_.remove_if([&](Item& item) {
    const ucs_status_t status = item.request.status();
    if (UCS_STATUS_IS_ERR(status)) status_ = status;
    return status != UCS_INPROGRESS;
  });
  return std::ranges::count_if(items_, [&](const Item& item) {
    return !request || (item.header.kind == Header::Kind::request && item.header.number == request);
  });
}

std::size_t Outbox::pending_results() {
  pending();
  return std::ranges::count(items_, Header::Kind::result, [](const Item& item) { return item.header.kind; });
}

double Outbox::longest_wait() { return pending() == 0 ? 0 : clock_seconds() - items_.front().sent; }

}  // namespace collc::offload
