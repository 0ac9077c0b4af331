#include "runtime/offload/protocol.h"

#include <fmt/core.h>

#include <cstring>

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

}  // namespace collc::offload
