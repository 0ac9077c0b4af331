// Spells out a cycle of waits.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/support/text.h"
#include "compiler/verify/checks.h"

namespace collc {
namespace {

std::string_view reason_to_wait(const WaitGraph::Waits& waits, Node awaited) {
  if (awaited == waits.message) return "waits for the message of";
  return awaited == waits.dependency ? "depends on" : "comes in its tb after";
}

}  // namespace

void report_deadlock(const WaitGraph& graph, FindingLog& log) {
  constexpr std::ptrdiff_t kShownAtEachEnd = 20;
  const Schedule& schedule = graph.schedule();
  std::vector<Node> cycle = graph.cycle();
  std::rotate(cycle.begin(), std::ranges::min_element(cycle), cycle.end());
  const std::ptrdiff_t length = std::ssize(cycle);

  Finding finding{.kind = "deadlock",
                  .message = length == 1
                                 ? "deadlock: a step waits for itself"
                                 : fmt::format("deadlock: {} wait for each other", counted(length, "step"))};
  for (std::ptrdiff_t i = 0; i < length; ++i) {
    const StepId id = graph.numbers().id(cycle[i]);
    finding.steps.push_back(id);
    if (i < kShownAtEachEnd || i >= length - kShownAtEachEnd) {
      finding.message +=
          fmt::format("\n  {}: {} {}", to_string(place_of(schedule, id)), name_of(schedule, id),
                      reason_to_wait(graph.waits(cycle[i]), cycle[(i + 1) % length]));
    } else if (i == kShownAtEachEnd) {
      finding.message += fmt::format("\n  ... {} ...", counted(length - 2 * kShownAtEachEnd, "more step"));
    }
  }
  finding.place = place_of(schedule, finding.steps[0]);
  finding.message += fmt::format("\n  {}: {}, where the cycle began", to_string(finding.place),
                                 name_of(schedule, finding.steps[0]));
  log.add(std::move(finding));
}

}  // namespace collc
