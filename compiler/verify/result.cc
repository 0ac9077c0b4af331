// Compares what every output chunk ends with to what the collective defines.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/verify/checks.h"
#include "compiler/verify/wrong_output.h"

namespace collc {
namespace {

/// The right fingerprint of each output chunk.
class Expectation {
 public:
  Expectation(const SymbolicState& state, Collective collective)
      : state_(state), collective_(std::move(collective)) {}

  const Collective& collective() const { return collective_; }

  Fingerprint at(int rank, int index) {
    if (collective_.kind() != CollectiveKind::allreduce) return compute(rank, index);
    while (std::ssize(shared_) <= index) shared_.push_back(compute(rank, static_cast<int>(shared_.size())));
    return shared_[index];
  }

  /// Calls `visit(rank, index)` for each output chunk that is wrong.
  template <class Visitor>
  void for_each_wrong(const SymbolicState& state, Visitor&& visit) {
    for (int rank = 0; rank < collective_.ranks(); ++rank) {
      for (int index = 0; collective_.has_output(rank) && index < collective_.output_size(rank); ++index) {
        if (state.fingerprint(state.output(rank, index)) != at(rank, index)) visit(rank, index);
      }
    }
  }

 private:
  Fingerprint compute(int rank, int index) const {
    Fingerprint print;
    for (const Value term : expected_terms(state_, collective_, rank, index))
      print += state_.fingerprint(term);
    return print;
  }

  const SymbolicState& state_;
  Collective collective_;
  std::vector<Fingerprint> shared_;  ///< allreduce has the same on every rank
};

/// The rank that most of the data comes from, or goes to.
int infer_root(const SymbolicState& state, const Collective& collective) {
  const bool spreads =
      collective.kind() == CollectiveKind::broadcast || collective.kind() == CollectiveKind::scatter;
  std::vector<std::int64_t> votes(collective.ranks());
  Expectation at_root(state, collective);
  std::vector<Fingerprint> gathered;
  for (int index = 0; !spreads && index < collective.output_size(0); ++index)
    gathered.push_back(at_root.at(0, index));
  for (int rank = 0; rank < collective.ranks(); ++rank) {
    for (int index = 0; index < collective.output_size(rank); ++index) {
      const Value value = state.output(rank, index);
      const Fingerprint print = state.fingerprint(value);
      if (spreads && value != kUninitialised && state.origin(value).rank < collective.ranks()) {
        ++votes[state.origin(value).rank];
      } else if (!spreads && value != kUninitialised) {
        votes[rank] +=
            print == gathered[index] ? collective.ranks() + 1 : std::min(print.count, gathered[index].count);
      }
    }
  }
  return static_cast<int>(std::ranges::max_element(votes) - votes.begin());
}

void check_rounding(const WaitGraph& graph, const SymbolicState& state, const Collective& collective,
                    FindingLog& log, Summary& summary) {
  if (collective.kind() != CollectiveKind::allreduce && !collective.declaration()) return;
  std::map<Fingerprint, std::pair<int, Value>> first_with;
  for (int rank = 0; rank < collective.ranks() && summary.same_bits; ++rank) {
    for (int index = 0; index < collective.output_size(rank); ++index) {
      const Value value = state.output(rank, index);
      if (rank > 0 && index < collective.output_size(0) && value == state.output(0, index)) continue;
      const auto [other_rank, other] =
          first_with.try_emplace(state.fingerprint(value), rank, value).first->second;
      if (state.shape(other) == state.shape(value)) continue;
      summary.same_bits = false;
      const StepId writer = graph.numbers().id(state.writer_of_output(rank, index));
      return log.add(
          {.severity = Severity::warning,
           .kind = "rounding",
           .message = fmt::format("ranks {} and {} add up o[{}] in different orders, so floating-point "
                                  "results can differ between ranks",
                                  other_rank, rank, index),
           .place = place_of(graph.schedule(), writer),
           .steps = {writer}});
    }
  }
}

void check_input_survives(const Schedule& schedule, FindingLog& log, Summary& summary) {
  for_each_step(schedule, [&](StepId id, const Step& step) {
    if (!step.traits().writes_dst || step.dst.buffer != Buffer::input || step.count == 0) return;
    if (step.type == StepType::cpy && step.src == step.dst) return;
    summary.overwrites_input = true;
    log.fold("overwrites input", id.rank, [&] {
      return Finding{.severity = Severity::warning,
                     .kind = "overwrites-input",
                     .message = "the schedule is out of place, yet overwrites its input" + log.step_line(id),
                     .place = place_of(schedule, id),
                     .steps = {id}};
    });
  });
}

void check_without_copies(const WaitGraph& graph, Placement placement, Expectation& expected,
                          FindingLog& log) {
  const std::vector<Rank>& ranks = graph.schedule().ranks;
  const auto copier = std::ranges::find_if(ranks, [](const Rank& rank) { return !rank.copies.empty(); });
  if (copier == ranks.end()) return;
  bool needed = false;
  expected.for_each_wrong(SymbolicState(graph, placement, SymbolicState::InitialCopies::skip),
                          [&](int, int) { needed = true; });
  if (!needed) return;
  log.add({.severity = Severity::warning,
           .kind = "copy-element",
           .message = fmt::format("the result{} depends on <copy> elements, which the GPU loaders ignore; "
                                  "`collc export` turns them into steps",
                                  placement_suffix(graph.schedule(), placement)),
           .place = {copier->place.file, copier->copies[0].line}});
}

}  // namespace

void check_result(const WaitGraph& graph, Placement placement, FindingLog& log, Report& report) {
  const Schedule& schedule = graph.schedule();
  const SymbolicState state(graph, placement);
  Collective collective = schedule.collective();
  if (has_root(schedule.kind)) {
    if (!report.root) report.root = infer_root(state, collective);
    collective = Collective(schedule.kind, collective.ranks(), collective.block_chunks(), *report.root);
  }

  Expectation expected(state, collective);
  expected.for_each_wrong(state, [&](int rank, int index) {
    const Value value = state.output(rank, index);
    const std::uint32_t terms = value == kUninitialised ? 0 : state.fingerprint(value).count;
    const std::uint32_t wanted = expected.at(rank, index).count;
    const std::string_view fault = terms == 0       ? "empty"
                                   : terms < wanted ? "few"
                                   : terms > wanted ? "many"
                                                    : "other";
    log.fold(fault, rank,
             [&] { return explain_wrong_output(graph, state, collective, placement, rank, index, log); });
  });
  if (log.has_errors()) return;

  check_rounding(graph, state, collective, log, report.summary);
  check_without_copies(graph, placement, expected, log);
  if (placement == Placement::out_of_place) check_input_survives(schedule, log, report.summary);
}

}  // namespace collc
