#include <fmt/core.h>

#include "compiler/mscclpp/checks.h"
#include "compiler/mscclpp/ordering.h"
#include "compiler/verify/access_history.h"
#include "compiler/verify/landmarks.h"

namespace collc::mscclpp {
namespace {

using Race = NodePair;

/// Each access, after each earlier one that it must follow. Those of one access are neighbours.
std::vector<Race> find_rivals(const Events& events, const WaitOrder& by_thread) {
  std::vector<Node> nodes;
  for (Node node = 0; node < events.size(); ++node) {
    const Event::Kind kind = events[node].kind;
    if (kind == Event::Kind::work || (kind == Event::Kind::caller && events.launches > 1))
      nodes.push_back(node);
  }
  std::ranges::stable_sort(nodes, {},
                           [&](Node node) { return std::pair(events[node].launch, by_thread.depth(node)); });
  std::vector<AccessHistory> histories;
  histories.reserve(events.memories.size());
  for (const RankMemory& memory : events.memories) histories.emplace_back(memory.cells());

  std::vector<Race> pairs;
  for (const Node node : nodes) {
    std::vector<Node> rivals;
    if (const int gpu = events[node].op.rank; events[node].kind == Event::Kind::caller)
      histories[gpu].write(node, {0, events.memories[gpu].cell({Buffer::scratch, 0})}, rivals);
    for (const Access& access : events.accesses_of(node)) {
      const Range cells = events.memories[access.gpu].cells({access.buffer, access.cell}, access.cells());
      access.writes ? histories[access.gpu].write(node, cells, rivals)
                    : histories[access.gpu].read(node, cells, rivals);
    }
    for (const Node rival : rivals) {
      if (events.lanes[rival] != events.lanes[node]) pairs.push_back({rival, node});
    }
  }
  return pairs;
}

/// Showing that no chain exists is the costly case, so it stops at `most`. With `trusts_start`, whatever a
/// program did before a launch is taken to be over.
std::vector<Race> find_races(const Events& events, const WaitOrder& by_thread, std::size_t most,
                             bool trusts_start = false) {
  std::vector<Race> pairs = find_rivals(events, by_thread);
  if (trusts_start) std::erase_if(pairs, [&](Race pair) { return !events[pair.earlier].has_operation(); });
  if (events.launches > 1) remove_ordered_through(by_thread, events.callers, pairs);

  Ordering ordering(events, by_thread);
  std::vector<Race> races;
  for (auto next = pairs.begin(); next != pairs.end() && races.size() < most;) {
    const Node node = next->later;
    std::vector<Node> rivals;
    for (; next != pairs.end() && next->later == node; ++next) rivals.push_back(next->earlier);
    rivals = ordering.unordered(std::move(rivals), node);
    if (!rivals.empty()) races.push_back({rivals[0], node});
  }
  return races;
}

/// An access of an operation in a race, which conflicts with the other side.
Access conflict_in(const Events& events, Race race) {
  if (!events[race.later].has_operation()) std::swap(race.earlier, race.later);
  for (const Access& own : events.accesses_of(race.later)) {
    if (!events[race.earlier].has_operation() && own.gpu == events[race.earlier].op.rank &&
        own.buffer != Buffer::scratch)
      return own;
    for (const Access& other : events.accesses_of(race.earlier)) {
      const RankMemory& memory = events.memories[own.gpu];
      const int distance = memory.cell({own.buffer, own.cell}) - memory.cell({other.buffer, other.cell});
      if (own.gpu == other.gpu && (own.writes || other.writes) && distance < other.cells() &&
          -distance < own.cells())
        return own;
    }
  }
  throw std::logic_error("racing events share no memory");
}

std::string name_of_memory(const Events& events, const Access& access) {
  const auto chunk = static_cast<int>(events.scale.chunk);
  int cell = access.cell;
  int pitch = chunk;
  if (access.buffer == Buffer::scratch) {
    cell = cell % static_cast<int>(events.plan.scratch_room(access.gpu) * chunk) / access.cells();
    if (events.plan.reuses_scratch)
      pitch = static_cast<int>(
          std::min<std::int64_t>(chunk, events.scale.atoms_of_slot(events.plan, access.gpu)));
  }
  return fmt::format("{} of GPU {}", collc::name_of(ChunkRef{access.buffer, cell / pitch}), access.gpu);
}

std::string_view advice_for(const Events& events, Race race) {
  const Event& a = events[race.earlier];
  const Event& b = events[race.later];
  const int gpu = conflict_in(events, race).gpu;
  const auto is_unflushed = [&](const Event& event, const Event& other) {
    return event.has_operation() && events.plan.at(event.op).is_by_port() && event.op.rank == gpu &&
           other.op.rank == gpu;
  };
  if (is_unflushed(a, b))
    return "a port reads its source until a flush, even after the kernel has ended; use pwsf";
  if (is_unflushed(b, a))
    return "a port may read its source as soon as one thread has asked; put a nop before it, and let pwsf "
           "flush it";
  if (!a.has_operation())
    return "that GPU may not have begun the launch; first wait for a signal from it, and then sync";
  if (!b.has_operation())
    return "that GPU may have ended the launch; let it wait for a signal that follows a sync";
  if (a.launch != b.launch)
    return "a fast GPU can be a launch ahead of its peer; let it wait for a signal first, or for packets use "
           "double scratch";
  if (a.op.rank != b.op.rank) return "between GPUs, it takes a sync, a signal, a wait and a sync";
  if (a.op.lane != b.op.lane)
    return "between blocks, it takes a barrier, or a semaphore with a sync on each side";
  return "different threads of one block do these; put a nop between them";
}

Finding finding_of(const Events& events, Race race, Severity severity, std::string kind,
                   std::string message) {
  Finding finding{severity, std::move(kind), std::move(message)};
  for (const Node node : {race.earlier, race.later}) {
    if (events[node].has_operation()) finding.steps.push_back(events[node].op);
  }
  finding.place = events.plan.place_of(finding.steps.back());
  return finding;
}

std::string lines_of(const Events& events, Race race) {
  return events.line_of(race.earlier) + events.line_of(race.later);
}

}  // namespace

void check_races(const Events& events, const SureOrder& order, FindingLog& log) {
  constexpr std::size_t kMostRaces = 100;
  const std::vector<Race> races = find_races(events, order.by_thread, kMostRaces);
  if (races.size() == kMostRaces) log.mark_incomplete();
  std::set<std::pair<StepId, StepId>> known;
  for (const Race race : races) {
    if (!known.emplace(events[race.earlier].op, events[race.later].op).second) continue;
    const std::string_view advice = advice_for(events, race);
    log.fold(advice, events[race.later].op.rank, [&] {
      return finding_of(
          events, race, Severity::error, "race",
          fmt::format("race on {}: nothing orders a write and another use{}\n  {}",
                      name_of_memory(events, conflict_in(events, race)), lines_of(events, race), advice));
    });
  }
  if (races.empty()) return;
  for (const auto& [first, second] : order.rival_waits) {
    const Race rivals{first, second};
    log.fold("rival waits", events[first].op.rank, [&] {
      return finding_of(
          events, rivals, Severity::warning, "shared-count",
          "signals only count, so either of these may take the one that is meant for the other" +
              lines_of(events, rivals));
    });
  }
}

void check_relaxed_signals(const Events& events, const WaitOrder& by_thread, FindingLog& log) {
  std::vector<WaitOrder::Waits> waits = by_thread.all_waits();
  const auto is_relaxed = [&](Node node) {
    const Operation& op = events.plan.at(events[node].op);
    return (op.code == OpCode::rlxsignal || op.code == OpCode::rlxwait) && !op.is_by_port();
  };
  for (const Counter& counter : events.counters) {
    for (int k = 0; k < std::ssize(counter.signals); ++k) {
      if (is_relaxed(counter.signals[k])) waits[counter.first_tally + k].dependency = kNoNode;
    }
    for (const Node wait : counter.waits) {
      if (is_relaxed(wait)) waits[wait].message = kNoNode;
    }
    for (const auto& [end, count] : counter.ends) {
      if (is_relaxed(counter.waits[count - 1])) waits[end].message = kNoNode;
    }
  }
  if (waits == by_thread.all_waits()) return;
  // A relaxed signal after stores is the graver case.
  const WaitOrder relaxed(std::move(waits));
  std::vector<Race> races = find_races(events, relaxed, 1, true);
  if (races.empty()) races = find_races(events, relaxed, 1);
  for (const Race race : races) {
    log.add(
        finding_of(events, race, Severity::warning, "relaxed-order",
                   fmt::format("only relaxed signals order two uses of {}. By the memory model they order "
                               "nothing; the verdict takes "
                               "operations to take effect in order{}",
                               name_of_memory(events, conflict_in(events, race)), lines_of(events, race))));
  }
}

}  // namespace collc::mscclpp
