#include "runtime/core/departure.h"

#include <fmt/core.h>

#include "runtime/core/membership.h"
#include "runtime/transport/shm/notice_board.h"

namespace collc {

static_assert(sizeof(ControlMessage::Header) + sizeof(LastWords) <= NoticeBoard::kLongestNotice);

std::optional<std::uint64_t> CallHistory::first_difference(const CallHistory& other) const {
  const std::uint64_t remembered = signatures.size();
  for (std::uint64_t call = std::max({calls, other.calls, remembered}) - remembered;
       call < std::min(calls, other.calls); ++call) {
    if (signatures[call % remembered] != other.signatures[call % remembered]) return call;
  }
  return std::nullopt;
}

std::string describe_dispute(std::string_view team_name, std::uint64_t call, const Disputant& one,
                             const Disputant& other) {
  if (other.process.world_rank < one.process.world_rank) return describe_dispute(team_name, call, other, one);
  std::string text = fmt::format("ranks {} and {} disagree on call {} of {}", one.process.world_rank,
                                 other.process.world_rank, call + 1, team_name);
  for (const Disputant* side : {&one, &other}) {
    text += fmt::format("\n  rank {} {} {}", side->process.world_rank, side->process.whereabouts(),
                        side->arguments.empty() ? "can no longer say what it had" : "has " + side->arguments);
  }
  return text;
}

std::string LastWords::arguments_of(std::uint64_t call) const {
  return last_call && last_call->number == call ? last_call->arguments() : "";
}

ControlMessage Departure::goodbye_to(MemberId receiver) const {
  return {{.kind = ControlMessage::Kind::goodbye,
           .source_rank = rank,
           .sender = process->id,
           .from = member,
           .to = receiver},
          pack(words)};
}

void Departure::warn_if_it_contradicts(const ControlMessage& goodbye, const Process& sender) const {
  const auto theirs = unpack<LastWords>(goodbye.body);
  const std::optional<std::uint64_t> call = words.history.first_difference(theirs.history);
  if (words.failed || theirs.failed || !call) return;
  const std::string dispute = describe_dispute(
      name_of_team(team), *call, {*process, words.arguments_of(*call)}, {sender, theirs.arguments_of(*call)});
  std::fputs(fmt::format("collc: error: {}\n", dispute).c_str(), stderr);
}

}  // namespace collc
