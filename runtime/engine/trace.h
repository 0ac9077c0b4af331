// What ran when. The runtime and the simulator record the same events, and write them in one layout.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/engine/plan.h"

namespace collc {

/// One message's worth of one step. Plain data, so that ranks can pass it as bytes.
struct TraceEvent {
  double begin = 0;  ///< seconds
  double end = 0;
  std::int64_t slice = 0;
  std::uint64_t bytes = 0;
  int rank = 0;
  int lane = 0;
  int step = 0;
  int source_line = 0;
  QueueId sent_on;
  QueueId received_on;
  std::array<char, 8> type{};
};

class Tracer {
 public:
  /// Beyond this many, viewers give up. Later events are only counted.
  static constexpr std::size_t kMostEvents = 1'000'000;

  void record(const Plan& plan, const PlanLane& lane, const PlanStep& step, std::int64_t slice,
              std::size_t bytes, double begin, double end);
  void record(const TraceEvent& event);
  std::vector<TraceEvent>& events() { return events_; }
  std::int64_t dropped() const { return dropped_; }

 private:
  std::vector<TraceEvent> events_;
  std::int64_t dropped_ = 0;
};

/// Pairs of positions in `events`: a send and its receive. Each rank's events must be in the order they ran.
std::vector<std::pair<std::size_t, std::size_t>> match_events(const std::vector<TraceEvent>& events);

/// JSON for Perfetto and chrome://tracing: a process for each rank,
/// a thread for each lane, an arrow for each message.
std::string chrome_trace(const std::vector<TraceEvent>& events, std::string_view title);

}  // namespace collc
