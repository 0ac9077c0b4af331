#include "runtime/core/control_message.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/core/consensus.h"

namespace collc {

std::optional<std::string> CallHistory::disagreement(int rank, const CallHistory& other,
                                                     int other_rank) const {
  const std::uint64_t remembered = signatures.size();
  for (std::uint64_t call = std::max({calls, other.calls, remembered}) - remembered;
       call < std::min(calls, other.calls); ++call) {
    if (signatures[call % remembered] == other.signatures[call % remembered]) continue;
    return fmt::format(
        "ranks {} and {} disagree on call {}: its collective, schedule, count, type, operator or root",
        std::min(rank, other_rank), std::max(rank, other_rank), call + 1);
  }
  return std::nullopt;
}

ControlMessage ControlMessage::parse(std::string_view bytes) {
  return {unpack<Header>(bytes), std::string(bytes.substr(std::min(sizeof(Header), bytes.size())))};
}

std::string ControlMessage::bytes() const { return (pack(header) + body).substr(0, Peer::kLongestPost); }

}  // namespace collc
