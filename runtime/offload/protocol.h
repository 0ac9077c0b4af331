// What offload clients and servers say to each other.
#pragma once

#include <netinet/in.h>

#include <list>
#include <optional>
#include <string>

#include "collc/types.h"
#include "compiler/schedule/collective.h"
#include "runtime/ucx/handles.h"

namespace collc::offload {

/// All that ranks must agree on for one request.
struct Order {
  CollectiveKind collective = CollectiveKind::allreduce;
  DataType type = DataType::float32;
  ReduceOp op = ReduceOp::sum;
  std::int32_t root = 0;
  std::uint64_t count = 0;  ///< elements of a block

  bool operator==(const Order&) const = default;
};

/// "allreduce of 100 float (sum)".
std::string to_string(const Order& order);

struct Header {
  static constexpr std::uint32_t kMagic = 0x31'63'6c'63;  // "clc1"; the digit is the protocol's version

  enum class Kind : std::uint8_t {
    hello,
    welcome,
    dismissal,  ///< of the connection, with the reason
    request,    ///< with the input
    result,     ///< with the output
    refusal,    ///< of one request, with the reason
    ping,       ///< which the server echoes
    goodbye,
  };

  std::uint32_t magic = kMagic;
  Kind kind = Kind::ping;
  std::int32_t rank = 0;  ///< this and the next: in a welcome
  std::int32_t ranks = 0;
  std::uint64_t number = 0;  ///< of the request on its connection
  Order order{};

  /// Nothing if these bytes are no header of ours.
  static std::optional<Header> from(const ucx::Arrival& arrival);
};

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

 private:
  struct Item {
    Header header;
    std::shared_ptr<const void> owner;
    ucx::Request request{};
  };

  std::list<Item> items_;
};

struct Address {
  std::string name;  ///< for messages
  sockaddr_storage socket{};
  socklen_t length = 0;

  /// From "HOST:PORT", "[IPV6]:PORT", or "PORT" on loopback, with `rank` added to the port.
  /// Throws UsageError.
  static Address resolve(std::string_view text, int rank);
  Address with_port(int port) const;
  ucs_sock_addr_t for_ucx() const { return {reinterpret_cast<const sockaddr*>(&socket), length}; }
};

inline constexpr std::size_t kLongestToken = 1024;
/// For each stage of connecting.
inline constexpr double kArrivalSeconds = 5;

/// The file's text without surrounding space. Throws UsageError.
std::string read_token(const std::string& path);
/// UCX shows a listener 64 bits from the client before any connection exists. These are derived from the
/// token, so that a stranger cannot make UCX allocate anything.
std::uint64_t client_id_for(std::string_view token);

}  // namespace collc::offload
