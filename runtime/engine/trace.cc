#include "runtime/engine/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "compiler/support/text.h"

namespace collc {

void Tracer::record(const Plan& plan, const PlanLane& lane, const PlanStep& step, std::int64_t slice,
                    std::size_t bytes, double begin, double end) {
  TraceEvent event{begin,
                   end,
                   slice,
                   bytes,
                   plan.rank,
                   lane.id,
                   step.id,
                   step.source_line,
                   step.does.sends ? lane.out : QueueId{},
                   step.does.receives ? lane.in : QueueId{}};
  std::ranges::copy(step.does.name, event.type.begin());
  record(event);
}

void Tracer::record(const TraceEvent& event) {
  if (events_.size() == kMostEvents) {
    ++dropped_;
  } else {
    events_.push_back(event);
  }
}

std::vector<std::pair<std::size_t, std::size_t>> match_events(const std::vector<TraceEvent>& events) {
  struct Ends {
    std::vector<std::size_t> sends;
    std::vector<std::size_t> receives;
  };
  std::map<std::array<int, 3>, Ends> connections;
  for (std::size_t i = 0; i < events.size(); ++i) {
    const TraceEvent& event = events[i];
    if (event.sent_on) connections[{event.rank, event.sent_on.peer, event.sent_on.index}].sends.push_back(i);
    if (event.received_on)
      connections[{event.received_on.peer, event.rank, event.received_on.index}].receives.push_back(i);
  }
  std::vector<std::pair<std::size_t, std::size_t>> messages;
  for (const auto& [connection, ends] : connections) {
    for (std::size_t k = 0; k < std::min(ends.sends.size(), ends.receives.size()); ++k) {
      messages.emplace_back(ends.sends[k], ends.receives[k]);
    }
  }
  return messages;
}

std::string chrome_trace(const std::vector<TraceEvent>& events, std::string_view title) {
  const double origin = events.empty() ? 0 : std::ranges::min(events, {}, &TraceEvent::begin).begin;
  const auto microseconds = [&](double time) { return (time - origin) * 1e6; };
  std::string json = fmt::format(R"({{"displayTimeUnit":"ns","otherData":{{"schedule":{}}},"traceEvents":[)",
                                 nlohmann::json(printable(title)).dump());
  const auto add = [&](const TraceEvent& event, const std::string& fields) {
    json += fmt::format("{}\n{{\"pid\":{},\"tid\":{},{}}}", json.back() == '[' ? "" : ",", event.rank,
                        event.lane, fields);
  };

  std::set<int> ranks;
  std::set<std::pair<int, int>> lanes;
  for (const TraceEvent& event : events) {
    if (ranks.insert(event.rank).second) {
      add(event, fmt::format(R"("ph":"M","name":"process_name","args":{{"name":"rank {}"}})", event.rank));
    }
    if (lanes.emplace(event.rank, event.lane).second) {
      add(event, fmt::format(R"("ph":"M","name":"thread_name","args":{{"name":"tb {}"}})", event.lane));
    }
    add(event,
        fmt::format(R"("ph":"X","cat":"step","name":"{}","ts":{:.3f},"dur":{:.3f},)"
                    R"("args":{{"step":{},"slice":{},"bytes":{},"from":{},"to":{},"line":{}}})",
                    event.type.data(), microseconds(event.begin), (event.end - event.begin) * 1e6, event.step,
                    event.slice, event.bytes, event.received_on.peer, event.sent_on.peer, event.source_line));
  }
  int id = 0;
  for (const auto& [send, receive] : match_events(events)) {
    const std::string arrow = fmt::format(R"("cat":"message","name":"message","id":{})", id++);
    add(events[send], fmt::format(R"("ph":"s",{},"ts":{:.3f})", arrow, microseconds(events[send].begin)));
    add(events[receive],
        fmt::format(R"("ph":"f","bp":"e",{},"ts":{:.3f})", arrow, microseconds(events[receive].begin)));
  }
  return json + "\n]}\n";
}

}  // namespace collc
