#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "sim/plot/pictures.h"
#include "sim/plot/svg.h"

namespace collc {
namespace {

constexpr std::string_view kMoving = "#54aeff";
constexpr std::string_view kAdding = "#fb8f44";
constexpr std::string_view kMessage = "#57606a";

/// 1, 2 or 5 times a power of ten, for about seven ticks.
double tick_for(double span) {
  const double decade = std::pow(10, std::floor(std::log10(span / 7)));
  const double multiple = span / 7 / decade;
  return decade * (multiple < 1.5 ? 1 : multiple < 3.5 ? 2 : multiple < 7.5 ? 5 : 10);
}

}  // namespace

std::string draw_timeline(const std::vector<TraceEvent>& events, int ranks, std::string_view title) {
  constexpr std::size_t kMostSteps = 50'000;
  constexpr std::size_t kMostMessageLines = 1500;
  constexpr double kLeft = 70;
  constexpr double kTop = 58;
  constexpr double kWidth = 860;
  if (events.size() > kMostSteps) {
    throw UsageError(
        fmt::format("the run has more than {} to draw; use fewer ranks or a smaller --size, or --trace",
                    counted(kMostSteps, "step")));
  }
  const double row = std::clamp(640.0 / ranks, 3.0, 34.0);
  const double bottom = kTop + row * ranks;
  const double end = std::max(1e-9, events.empty() ? 0 : std::ranges::max(events, {}, &TraceEvent::end).end);
  const auto x = [&](double seconds) { return kLeft + seconds / end * kWidth; };
  const auto y = [&](int rank) { return kTop + row * (rank + 0.5); };

  Svg svg(kLeft + kWidth + 40, bottom + 32);
  svg.text(kLeft, 22, title, "start", 14);
  svg.box(kLeft, 34, 11, 11, kMoving);
  svg.text(kLeft + 16, 44, "send, receive or copy");
  svg.box(kLeft + 160, 34, 11, 11, kAdding);
  svg.text(kLeft + 176, 44, "reduce");
  const int labelled = static_cast<int>(std::ceil(14 / row));
  for (int rank = 0; rank < ranks; ++rank) {
    svg.box(kLeft, y(rank) - row * 0.28, kWidth, row * 0.56, "#f0f2f4");
    if (rank % labelled == 0) svg.text(kLeft - 8, y(rank) + 4, fmt::format("rank {}", rank), "end");
  }
  const double tick = tick_for(end);
  for (int i = 0; i * tick <= end; ++i) {
    svg.line(x(i * tick), bottom, x(i * tick), bottom + 5, kMessage);
    svg.text(x(i * tick), bottom + 19, i == 0 ? "0" : format_time(i * tick), "middle");
  }

  for (const TraceEvent& event : events) {
    const std::string_view type = event.type.data();
    if (type == "nop") continue;
    svg.box(x(event.begin), y(event.rank) - row * 0.28, std::max(1.5, x(event.end) - x(event.begin) - 0.6),
            row * 0.56, type.starts_with("rr") || type == "re" ? kAdding : kMoving,
            fmt::format("tb {} step {} ({}), slice {}: {}", event.lane, event.step, type, event.slice,
                        format_size(static_cast<double>(event.bytes))));
  }
  const auto messages = match_events(events);
  if (messages.size() > kMostMessageLines) return svg.finish();
  svg.line(kLeft + 240, 40, kLeft + 262, 40, kMessage, 0.7);
  svg.text(kLeft + 268, 44, "message");
  for (const auto& [send, receive] : messages) {
    const double arrival = events[receive].begin;
    svg.line(x(std::min(events[send].end, arrival)), y(events[send].rank), x(arrival),
             y(events[receive].rank), kMessage, 0.7);
  }
  return svg.finish();
}

}  // namespace collc
