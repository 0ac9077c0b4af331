// Compares what every output chunk ends with to what the collective defines.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/verify/checks.h"
#include "compiler/verify/expectation.h"
#include "compiler/verify/wrong_output.h"

namespace collc {
namespace {

/// The step that wrote an output chunk last, if any did.
Node last_writer(const WaitGraph& graph, Placement placement, int rank, int index) {
  const RankMemory memory(graph.schedule(), graph.schedule().collective(), rank, placement);
  const auto writer = std::find_if(graph.order().rbegin(), graph.order().rend(), [&](Node node) {
    const Step& step = graph.numbers().step(node);
    return graph.numbers().rank(node) == rank && step.traits().writes_dst && !memory.is_idle(step) &&
           memory.cells(step.dst, step.count).contains(memory.cell({Buffer::output, index}));
  });
  return writer != graph.order().rend() ? *writer : kNoNode;
}

Finding explain_output(const WaitGraph& graph, const Collective& collective, Placement placement, int rank,
                       int index) {
  const Schedule& schedule = graph.schedule();
  SymbolicState focused(graph.numbers(), schedule, {0, collective.ranks()}, placement,
                        {.focus = collective.output_chunk(rank, index)});
  focused.run(graph);
  Finding finding =
      explain_wrong_output(focused, collective, rank, index,
                           fmt::format("rank {}{}", rank, placement_suffix(schedule, placement)))
          .finding(last_writer(graph, placement, rank, index), [&](Node node) {
            const StepId id = graph.numbers().id(node);
            return std::pair(id, step_line(schedule, id));
          });
  finding.place = finding.steps.empty() ? schedule.ranks[rank].place : place_of(schedule, finding.steps[0]);
  return finding;
}

void check_rounding(const WaitGraph& graph, const SymbolicState& state, const Expectation& expected,
                    Placement placement, FindingLog& log, Summary& summary) {
  const Collective& collective = expected.collective();
  if (collective.kind() != CollectiveKind::allreduce && !collective.declaration()) return;
  struct First {
    ChunkId begin;
    int rank;
    std::uint64_t shape;
  };
  // By contributors, and by the end of the chunks. The first rank to have a chunk has all that others have
  // with it.
  std::map<std::pair<Contributors::Hash, ChunkId>, First> firsts;
  for (int rank = 0; rank < collective.ranks(); ++rank) {
    expected.for_each_verdict(state, rank, [&](const Expectation::Verdict& verdict) {
      const SymbolicState::Sum sum = state.sum(verdict.held.value);
      const ChunkRange chunks{verdict.held.chunk, verdict.held.chunk + verdict.held.count};
      const auto overlaps = [&](auto first) {
        return first != firsts.end() && first->first.first == sum.contributors.hash &&
               first->second.begin < chunks.end;
      };
      auto first = firsts.upper_bound({sum.contributors.hash, chunks.begin});
      if (!overlaps(first))
        firsts.emplace_hint(first, std::pair(sum.contributors.hash, chunks.end),
                            First{chunks.begin, rank, sum.shape});
      while (overlaps(first) && first->second.shape == sum.shape) ++first;
      if (!overlaps(first) || !std::exchange(summary.same_bits, false)) return;
      const int index =
          verdict.index + static_cast<int>(std::max<ChunkId>(first->second.begin - chunks.begin, 0));
      const StepId writer = graph.numbers().id(last_writer(graph, placement, rank, index));
      log.add({.severity = Severity::warning,
               .kind = "rounding",
               .message = fmt::format("ranks {} and {} add up o[{}] in different orders, so floating-point "
                                      "results can differ between ranks",
                                      first->second.rank, rank, index),
               .place = place_of(graph.schedule(), writer),
               .steps = {writer}});
    });
  }
}

void check_input_survives(const Schedule& schedule, FindingLog& log, Summary& summary) {
  for_each_step(schedule, [&](StepId id, const Step& step) {
    if (!step.traits().writes_dst || step.dst.buffer != Buffer::input || step.count == 0) return;
    if (step.type == StepType::cpy && step.src == step.dst) return;
    summary.overwrites_input = true;
    log.fold("overwrites input", id.rank, [&] {
      return Finding{
          .severity = Severity::warning,
          .kind = "overwrites-input",
          .message = "the schedule is out of place, yet overwrites its input" + step_line(schedule, id),
          .place = place_of(schedule, id),
          .steps = {id}};
    });
  });
}

void check_without_copies(const WaitGraph& graph, Placement placement, const Expectation& expected,
                          FindingLog& log) {
  const std::vector<Rank>& ranks = graph.schedule().ranks;
  const auto copier = std::ranges::find_if(ranks, [](const Rank& rank) { return !rank.copies.empty(); });
  if (copier == ranks.end()) return;
  SymbolicState state(graph.numbers(), graph.schedule(), {0, graph.schedule().rank_count()}, placement,
                      {.applies_copies = false});
  state.run(graph);
  bool needed = false;
  for (int rank = 0; rank < std::ssize(ranks); ++rank)
    expected.for_each_wrong(state, rank, [&](const Expectation::Verdict&) { needed = true; });
  if (!needed) return;
  log.add({.severity = Severity::warning,
           .kind = "copy-element",
           .message = fmt::format("the result{} depends on <copy> elements, which the GPU loaders ignore; "
                                  "`collc export` turns them into steps",
                                  placement_suffix(graph.schedule(), placement)),
           .place = {copier->place.file, copier->copies[0].line}});
}

}  // namespace

void check_result(const WaitGraph& graph, const SymbolicState& state, Placement placement, FindingLog& log,
                  Report& report) {
  const Schedule& schedule = graph.schedule();
  Collective collective = schedule.collective();
  if (has_root(schedule.kind)) {
    if (!report.root) report.root = infer_root(state, collective);
    collective = Collective(schedule.kind, collective.ranks(), collective.block_chunks(), *report.root);
  }

  report_wrong_outputs(state, collective, log, [&](int rank, int index) {
    return explain_output(graph, collective, placement, rank, index);
  });
  if (log.has_errors()) return;

  const Expectation expected(collective);
  check_rounding(graph, state, expected, placement, log, report.summary);
  check_without_copies(graph, placement, expected, log);
  if (placement == Placement::out_of_place) check_input_survives(schedule, log, report.summary);
}

}  // namespace collc
