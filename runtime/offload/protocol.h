// What offload clients and servers say to each other.
#pragma once

#include <optional>
#include <string>

#include "collc/types.h"
#include "compiler/schedule/collective.h"
#include "runtime/transport/ucx/handles.h"

namespace collc::offload {

/// All that ranks must agree on for one request.
struct RequestArgs {
  CollectiveKind collective = CollectiveKind::allreduce;
  DataType type = DataType::float32;
  ReduceOp op = ReduceOp::sum;
  std::int32_t root = 0;
  std::uint64_t count = 0;  ///< elements of a block
  std::uint64_t job = 0;    ///< a hash of its name; 0 if it has none

  bool operator==(const RequestArgs&) const = default;
};

/// "allreduce of 100 float (sum)".
std::string to_string(const RequestArgs& args, bool uneven);

struct Header {
  static constexpr std::uint32_t kMagic = 0x31'63'6c'63;  // "clc1"; the digit is the protocol's version

  enum class Kind : std::uint8_t {
    hello,  ///< with the job
    welcome,
    dismissal,  ///< of the connection, with the reason
    request,    ///< with the input
    result,     ///< with the output
    refusal,    ///< of one request, with the reason
    ping,       ///< which the server echoes
    goodbye,
    /// With two counts for each rank, those sent and those received, and then the input. Its `count` is the
    /// elements of the output.
    uneven_request,
  };

  std::uint32_t magic = kMagic;
  Kind kind = Kind::ping;
  std::int32_t rank = 0;  ///< this and the next: in a welcome
  std::int32_t ranks = 0;
  std::uint64_t number = 0;  ///< of the request on its connection
  RequestArgs args{};

  bool is_request() const { return kind == Kind::request || kind == Kind::uneven_request; }
  /// Nothing if these bytes are no header of ours.
  static std::optional<Header> from(const ucx::Arrival& arrival);
};

}  // namespace collc::offload
