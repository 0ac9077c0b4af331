#include "runtime/offload/protocol.h"

#include <fmt/core.h>
#include <netdb.h>

#include <algorithm>
#include <cstring>

#include "compiler/schedule/finding.h"
#include "compiler/schedule/hash.h"
#include "compiler/schedule/text.h"
#include "compiler/schedule/text_file.h"
#include "runtime/engine/data_type.h"

namespace collc::offload {

std::string to_string(const Order& order) {
  return fmt::format("{} of {} {} ({}{})", name_of(order.collective), order.count, name_of(order.type),
                     name_of(order.op),
                     has_root(order.collective) ? fmt::format(", root {}", order.root) : "");
}

std::optional<Header> Header::from(const ucx::Arrival& arrival) {
  Header header;
  if (arrival.header.size() != sizeof(header)) return std::nullopt;
  std::memcpy(&header, arrival.header.data(), sizeof(header));
  const bool valid = header.magic == kMagic && header.kind <= Kind::goodbye &&
                     header.order.collective < CollectiveKind::declared &&
                     header.order.type <= DataType::float64 && header.order.op <= ReduceOp::avg;
  return valid ? std::optional(header) : std::nullopt;
}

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
  // A send fails only with its endpoint, whose status tells of that.
  items_.remove_if([](Item& item) { return item.request.status() != UCS_INPROGRESS; });
  return std::ranges::count_if(items_, [&](const Item& item) {
    return !request || (item.header.kind == Header::Kind::request && item.header.number == request);
  });
}

std::size_t Outbox::pending_results() {
  pending();
  return std::ranges::count(items_, Header::Kind::result, [](const Item& item) { return item.header.kind; });
}

Address Address::resolve(std::string_view text, int rank) {
  constexpr int kLastPort = 65535;
  const std::size_t colon = text.rfind(':');
  std::string host(colon == std::string_view::npos || colon == 0 ? "127.0.0.1" : text.substr(0, colon));
  const std::int64_t first_port = parse_integer(text.substr(colon + 1)).value_or(0);
  if (first_port < 1 || rank < 0 || first_port > kLastPort - rank) {
    throw UsageError(
        fmt::format("{} is not HOST:PORT with a port from 1 to {}", in_quotes(text), kLastPort - rank));
  }
  const std::string port = std::to_string(first_port + rank);
  Address address{fmt::format("{}:{}", printable(host), port)};
  const bool is_ipv6 = host.starts_with('[') && host.ends_with(']');
  if (is_ipv6) host = host.substr(1, host.size() - 2);

  addrinfo wanted{};
  wanted.ai_family = is_ipv6 ? AF_INET6 : AF_INET;
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* raw = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port.c_str(), &wanted, &raw)) {
    throw UsageError(fmt::format("cannot find the host {}: {}", in_quotes(host), gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> found(raw, freeaddrinfo);
  address.length = found->ai_addrlen;
  std::memcpy(&address.socket, found->ai_addr, address.length);
  return address;
}

Address Address::with_port(int port) const {
  static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));
  Address other = *this;
  reinterpret_cast<sockaddr_in&>(other.socket).sin_port = htons(port);
  return other;
}

std::string read_token(const std::string& path) {
  std::string token;
  try {
    token = trimmed(read_text_file(path, kLongestToken).text);
  } catch (const MalformedError& error) {
    throw UsageError(error.what());
  }
  if (token.empty() || token.size() > kLongestToken) {
    throw UsageError(fmt::format("{} must hold a token of 1 to {} bytes", printable(path), kLongestToken));
  }
  return token;
}

std::uint64_t client_id_for(std::string_view token) { return hash_text(Header::kMagic, token) | 1; }

}  // namespace collc::offload
