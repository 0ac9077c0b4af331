#include "runtime/offload/protocol.h"

#include <fmt/core.h>

#include <cstring>

#include "runtime/kernels/data_type.h"

namespace collc::offload {

std::string to_string(const RequestArgs& args, bool uneven) {
  return fmt::format("{} of {}{} ({}{})", name_of(CollectiveForm{args.collective, uneven}),
                     uneven ? "" : fmt::format("{} ", args.count), name_of(args.type), name_of(args.op),
                     has_root(args.collective) ? fmt::format(", root {}", args.root) : "");
}

std::optional<Header> Header::from(const ucx::Arrival& arrival) {
  Header header;
  if (arrival.header.size() != sizeof(header)) return std::nullopt;
  std::memcpy(&header, arrival.header.data(), sizeof(header));
  const bool valid = header.magic == kMagic && header.kind <= Kind::uneven_request &&
                     header.args.collective <= CollectiveKind::barrier &&
                     (header.kind != Kind::uneven_request || has_rank_blocks(header.args.collective)) &&
                     header.args.type < DataType::opaque && header.args.op <= ReduceOp::maxloc &&
                     (!reduces(header.args.collective) || applies(header.args.op, header.args.type));
  return valid ? std::optional(header) : std::nullopt;
}

}  // namespace collc::offload
