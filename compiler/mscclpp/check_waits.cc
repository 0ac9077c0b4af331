#include <fmt/core.h>

#include "compiler/mscclpp/checks.h"
#include "compiler/verify/deadlock.h"
#include "compiler/verify/wrong_output.h"

namespace collc::mscclpp {
namespace {

std::string what_never_comes(const Events& events, Node node) {
  const Event& event = events[node];
  if (event.kind == Event::Kind::await) {
    const Access& access = events.accesses_of(node)[0];
    const auto room = static_cast<int>(events.plan.scratch_room(access.gpu) * events.scale.chunk);
    return fmt::format(
        "packets in {}, which nothing writes",
        name_of_part({Buffer::scratch, access.cell % room / 2}, static_cast<int>(events.scale.chunk)));
  }
  if (event.kind == Event::Kind::sync) return "more blocks than come to that barrier so often";
  const Counter& counter = *std::ranges::find_if(
      events.counters, [&](const Counter& each) { return std::ranges::count(each.waits, node) > 0; });
  return fmt::format("one more than the {} that it ever gets",
                     counted(std::ssize(counter.signals), counter.is_semaphore ? "release" : "signal"));
}

std::string_view reason_to_wait(const Events& events, const WaitOrder& order, Node node, Node awaited) {
  if (awaited != order.waits(node).message) return "comes after";
  switch (events[node].kind) {
    case Event::Kind::await:
      return "waits for the packets of";
    case Event::Kind::wait:
      return events.plan.at(events[node].op).code == OpCode::sem_acquire ? "waits for the release of"
                                                                         : "waits for the signal of";
    case Event::Kind::sync:
      return "waits at its barrier for";
    default:
      return "waits in its port's queue for";
  }
}

}  // namespace

Finding explain_deadlock(const Events& events, const WaitOrder& order) {
  std::vector<Node> cycle = order.cycle();
  if (cycle.size() == 1) {
    const StepId op = events[cycle[0]].op;
    return {.kind = "deadlock",
            .message = fmt::format("deadlock: {} waits for {}{}", events.name_of(cycle[0]),
                                   what_never_comes(events, cycle[0]), events.line_of(cycle[0])),
            .place = events.plan.place_of(op),
            .steps = {op}};
  }
  std::rotate(cycle.begin(), std::ranges::min_element(cycle), cycle.end());
  std::vector<StepId> ops;
  std::vector<CycleLink> links;
  for (std::size_t i = 0; i < cycle.size(); ++i) {
    const Event& event = events[cycle[i]];
    const Node awaited = cycle[(i + 1) % cycle.size()];
    const bool leaves_operation = events[awaited].op != event.op || awaited == order.waits(cycle[i]).message;
    if (event.kind == Event::Kind::tally || !event.has_operation() || !leaves_operation) continue;
    ops.push_back(event.op);
    links.push_back({events.plan.place_of(event.op), events.name_of(cycle[i]),
                     reason_to_wait(events, order, cycle[i], awaited)});
  }
  return describe_cycle(ops, "an operation", [&](std::ptrdiff_t i) { return links[i]; });
}

void check_rival_waits(const Events& events, const SureOrder& order, FindingLog& log) {
  constexpr std::size_t kMostTrials = 16;
  const WaitOrder unluckiest(order.unluckiest);
  std::vector<Node> suspects = unluckiest.cycle();
  std::erase_if(suspects, [&](Node node) { return unluckiest.waits(node) == events.in_order[node]; });
  if (suspects.empty()) return;
  // Not all waits can be unlucky at once, so it takes a run that hangs to be sure.
  for (const Node wait : std::span(suspects).first(std::min(suspects.size(), kMostTrials))) {
    const Events trial = unroll(events.plan, events.scale, events.launches, wait - 1);
    const WaitOrder in_order(trial.in_order);
    if (in_order.cycle().empty()) continue;
    Finding finding = explain_deadlock(trial, in_order);
    finding.message +=
        fmt::format("\n  this happens if {} comes late, so that another wait takes the earlier signal",
                    events.name_of(wait));
    return log.add(std::move(finding));
  }
  const StepId op = events[suspects[0]].op;
  log.add({Severity::warning,
           "shared-count",
           "blocks wait on one channel in no fixed order. No order that was tried hangs, but only a channel "
           "for each would prove it" +
               events.line_of(suspects[0]),
           events.plan.place_of(op),
           {op}});
}

void check_counts(const Events& events, FindingLog& log) {
  for (const Counter& counter : events.counters) {
    const std::int64_t signals = std::ssize(counter.signals) / events.launches;
    const std::int64_t waits = std::ssize(counter.waits) / events.launches;
    if (signals == waits) continue;
    const Node node = signals > waits ? counter.signals[0] : counter.waits[0];
    const StepId op = events[node].op;
    const std::string_view outcome = signals < waits ? "so a later launch hangs"
                                     : waits > 0     ? "so the waits of later launches end early"
                                                     : "which is harmless";
    log.fold(outcome, op.rank, [&] {
      return Finding{signals < waits ? Severity::error : Severity::warning,
                     signals < waits ? "deadlock" : "unmatched",
                     fmt::format("a {} gets {} and {} in each launch, {}{}",
                                 counter.is_semaphore ? "semaphore" : "channel",
                                 counted(signals, counter.is_semaphore ? "release" : "signal"),
                                 counted(waits, "wait"), outcome, events.line_of(node)),
                     events.plan.place_of(op),
                     {op}};
    });
  }
}

}  // namespace collc::mscclpp
