// Pairs the k-th send of each connection with its k-th receive.
#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "compiler/support/text.h"
#include "compiler/verify/checks.h"

namespace collc {
namespace {

/// The lane that owns one end of a connection.
struct End {
  int sender;
  int receiver;
  int channel;
  bool receives;
  int lane;

  auto connection() const { return std::tie(sender, receiver, channel); }
  int rank() const { return receives ? receiver : sender; }
  auto operator<=>(const End&) const = default;
};

std::vector<End> ends_by_connection(const Schedule& schedule) {
  std::vector<End> ends;
  for (int rank = 0; rank < schedule.rank_count(); ++rank) {
    int position = 0;
    for (const Lane& lane : schedule.ranks[rank].lanes) {
      if (lane.uses(&StepTraits::sends))
        ends.push_back({rank, lane.send_peer, lane.channel, false, position});
      if (lane.uses(&StepTraits::receives))
        ends.push_back({lane.recv_peer, rank, lane.channel, true, position});
      ++position;
    }
  }
  std::ranges::sort(ends);
  return ends;
}

void append_steps(const Schedule& schedule, const End& end, std::vector<StepId>& steps) {
  int position = 0;
  for (const Step& step : schedule.ranks[end.rank()].lanes[end.lane].steps) {
    if (end.receives ? step.traits().receives : step.traits().sends)
      steps.push_back({end.rank(), end.lane, position});
    ++position;
  }
}

void check_connection(const Schedule& schedule, const End& end, const std::vector<StepId>& sends,
                      const std::vector<StepId>& receives, FindingLog& log) {
  const auto fault = [&](std::string_view kind, std::vector<StepId> steps, const std::string& problem) {
    log.fold(kind, steps[0].rank, [&] {
      std::string message = fmt::format("the connection from rank {} to rank {} on channel {} {}", end.sender,
                                        end.receiver, end.channel, problem);
      for (const StepId step : steps) message += step_line(schedule, step);
      return Finding{
          .kind = "unmatched", .message = message, .place = place_of(schedule, steps[0]), .steps = steps};
    });
  };
  const std::size_t paired = std::min(sends.size(), receives.size());
  for (std::size_t k = 0; k < paired; ++k) {
    const int sent = schedule.at(sends[k]).count;
    const int wanted = schedule.at(receives[k]).count;
    if (sent == wanted) continue;
    return fault(
        "count", {sends[k], receives[k]},
        fmt::format("carries {} in message {}, but its receive takes {}", counted(sent, "chunk"), k, wanted));
  }
  if (sends.size() == receives.size()) return;
  const bool extra_send = sends.size() > paired;
  std::vector<StepId> steps{(extra_send ? sends : receives)[paired]};
  if (paired > 0) steps.push_back((extra_send ? receives : sends).back());
  fault(
      extra_send ? "send" : "receive", steps,
      fmt::format("has {} but {}; the first with no partner{}:", counted(std::ssize(sends), "send"),
                  counted(std::ssize(receives), "receive"), paired > 0 ? ", and the other end's last" : ""));
}

}  // namespace

Matching match_messages(const Schedule& schedule, const StepNumbers& numbers, FindingLog& log) {
  Matching matching;
  matching.sender_of.assign(numbers.size(), kNoNode);
  const std::vector<End> ends = ends_by_connection(schedule);
  std::vector<StepId> sends;
  std::vector<StepId> receives;
  for (auto end = ends.begin(); end != ends.end();) {
    const End& first = *end;
    sends.clear();
    receives.clear();
    for (; end != ends.end() && end->connection() == first.connection(); ++end) {
      append_steps(schedule, *end, end->receives ? receives : sends);
    }
    check_connection(schedule, first, sends, receives, log);
    const int begin = static_cast<int>(matching.messages.size());
    for (std::size_t k = 0; k < std::min(sends.size(), receives.size()); ++k) {
      matching.messages.push_back({numbers.node(sends[k]), numbers.node(receives[k])});
      matching.sender_of[matching.messages.back().receive] = matching.messages.back().send;
    }
    matching.connections.push_back({begin, static_cast<int>(matching.messages.size())});
  }
  return matching;
}

}  // namespace collc
