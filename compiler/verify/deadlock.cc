// Spells out a cycle of waits.
#include "compiler/verify/deadlock.h"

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

Finding describe_cycle(std::vector<StepId> cycle, std::string_view noun,
                       const std::function<CycleLink(std::ptrdiff_t)>& link_at) {
  constexpr std::ptrdiff_t kShownAtEachEnd = 20;
  const std::ptrdiff_t length = std::ssize(cycle);
  const std::string_view bare = noun.substr(noun.find(' ') + 1);
  std::string message = length == 1 ? fmt::format("deadlock: {} waits for itself", noun)
                                    : fmt::format("deadlock: {} wait for each other", counted(length, bare));
  for (std::ptrdiff_t i = 0; i < length; ++i) {
    if (i < kShownAtEachEnd || i >= length - kShownAtEachEnd) {
      const CycleLink link = link_at(i);
      message += fmt::format("\n  {}: {} {}", to_string(link.place), link.name, link.reason);
    } else if (i == kShownAtEachEnd) {
      message +=
          fmt::format("\n  ... {} ...", counted(length - 2 * kShownAtEachEnd, fmt::format("more {}", bare)));
    }
  }
  const CycleLink first = link_at(0);
  message += fmt::format("\n  {}: {}, where the cycle began", to_string(first.place), first.name);
  return {.kind = "deadlock", .message = message, .place = first.place, .steps = std::move(cycle)};
}

void report_deadlock(const WaitGraph& graph, FindingLog& log) {
  std::vector<Node> cycle = graph.cycle();
  std::rotate(cycle.begin(), std::ranges::min_element(cycle), cycle.end());
  std::vector<StepId> steps(cycle.size());
  std::ranges::transform(cycle, steps.begin(), [&](Node node) { return graph.numbers().id(node); });
  log.add(describe_cycle(steps, "a step", [&](std::ptrdiff_t i) {
    return CycleLink{place_of(graph.schedule(), steps[i]), name_of(graph.schedule(), steps[i]),
                     reason_to_wait(graph.waits(cycle[i]), cycle[(i + 1) % std::ssize(cycle)])};
  }));
}

}  // namespace collc
