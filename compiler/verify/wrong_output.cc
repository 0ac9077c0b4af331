#include "compiler/verify/wrong_output.h"

#include <fmt/ranges.h>

#include "compiler/support/text.h"
#include "compiler/verify/expectation.h"

namespace collc {
namespace {

/// A rank, and an index in its input.
using Input = std::pair<int, int>;

/// "i[0] of ranks 1 to 3", with one such part for each input index.
std::string name_inputs(const std::vector<Input>& inputs, int parts_of_a_chunk) {
  constexpr std::size_t kMostParts = 4;
  std::map<int, std::vector<int>> ranks_by_index;
  for (const auto& [rank, index] : inputs) ranks_by_index[index].push_back(rank);
  std::vector<std::string> parts;
  for (const auto& [index, ranks] : ranks_by_index) {
    if (parts.size() == kMostParts) return fmt::format("{}, and more", fmt::join(parts, ", "));
    parts.push_back(fmt::format("{} of rank{} {}", name_of_part({Buffer::input, index}, parts_of_a_chunk),
                                ranks.size() > 1 ? "s" : "", listed(ranks)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::vector<Input> expected_terms(const Collective& collective, int rank, int index) {
  const ChunkId chunk = collective.output_chunk(rank, index);
  std::vector<Input> terms;
  for (const Range sources : collective.sources(rank, index)) {
    for (int source = sources.begin; source < sources.end; ++source)
      terms.emplace_back(source, collective.input_index(source, chunk).value());
  }
  return terms;
}

/// All that went into one chunk of an output: exact, and too slow but to explain a fault.
class History {
 public:
  History(const SymbolicMemory& focused, const Collective& collective, int rank, int index)
      : collective_(collective), state_(focused) {
    for (const Piece& piece : state_.output(rank)) {
      if (index >= 0 && index < piece.count) result_ = {piece.value, piece.chunk + index};
      index -= piece.count;
    }
    // A sum is newer than its terms, so taking the newest first expands each only once.
    times_ = {{result_, 1}};
    for (auto next = times_.end(); next != times_.begin();) {
      const auto& [term, times] = *--next;
      for (const Term& part : parts_of(term)) times_[part] = std::min(times_[part] + times, 2);
    }
  }

  /// Whether each is there once, or more often.
  std::map<Input, int> inputs() const {
    std::map<Input, int> found;
    for (const auto& [term, times] : times_) {
      if (const std::optional<Input> input = input_of(term)) found[*input] = times;
    }
    return found;
  }

  bool has_uninitialised() const {
    return std::ranges::any_of(
        times_, [&](const auto& entry) { return entry.first.first == state_.uninitialised(); });
  }

  Node reader_of_nothing() const {
    const auto trace = std::ranges::find(times_, state_.uninitialised(), [&](const auto& entry) {
      return state_.sum(entry.first.first).left;
    });
    return trace != times_.end() ? state_.sum(trace->first.first).step : kNoNode;
  }

  /// The step that first added the input to itself.
  Node doubler_of(Input input) const {
    std::map<Term, int> holds;
    for (const auto& [term, unused] : times_) {
      int& times = holds[term] = input_of(term) == input ? 1 : 0;
      for (const Term& part : parts_of(term)) times += holds[part];
      if (times > 1) return state_.sum(term.first).step;
    }
    return kNoNode;
  }

 private:
  using Term = std::pair<Value, ChunkId>;

  std::vector<Term> parts_of(Term term) const {
    const SymbolicMemory::Sum sum = state_.sum(term.first);
    if (sum.left < 0) return {};
    return {{sum.left, term.second}, {sum.right, term.second + sum.shift}};
  }

  std::optional<Input> input_of(Term term) const {
    const auto [value, chunk] = term;
    if (value == state_.uninitialised() || value > state_.own_source()) return std::nullopt;
    const int rank = value == state_.own_source()
                         ? collective_.source_of_block(chunk / collective_.block_chunks())
                         : value;
    // The input of a rank that has none is numbered like the root's.
    return Input{rank, collective_.input_index(rank, chunk).value_or(static_cast<int>(chunk))};
  }

  const Collective& collective_;
  const SymbolicMemory& state_;
  Term result_{};
  std::map<Term, int> times_;
};

}  // namespace

std::string name_of_part(ChunkRef part, int parts_of_a_chunk) {
  const int rest = part.offset % parts_of_a_chunk;
  return fmt::format("{}[{}{}]", letter_of(part.buffer), part.offset / parts_of_a_chunk,
                     rest == 0 ? "" : fmt::format(" + {}/{}", rest, parts_of_a_chunk));
}

int infer_root(const SymbolicMemory& state, const Collective& collective) {
  const bool spreads =
      collective.kind() == CollectiveKind::broadcast || collective.kind() == CollectiveKind::scatter;
  std::vector<std::int64_t> votes(collective.ranks());
  const Expectation at_root(collective);
  for (int rank = 0; rank < collective.ranks(); ++rank) {
    at_root.for_each_verdict(state, rank, [&](const Expectation::Verdict& verdict) {
      const std::int64_t chunks = verdict.held.count;
      if (!spreads)
        votes[rank] += chunks * (verdict.is_right ? collective.ranks() + 1
                                                  : std::min(verdict.terms, verdict.wanted_terms));
      if (spreads && verdict.held.value < collective.ranks()) votes[verdict.held.value] += chunks;
    });
  }
  return static_cast<int>(std::ranges::max_element(votes) - votes.begin());
}

void report_wrong_outputs(const SymbolicMemory& state, const Collective& collective, FindingLog& log,
                          const std::function<Finding(int rank, int index)>& explain) {
  const Expectation expected(collective);
  for (int rank = 0; rank < collective.ranks(); ++rank) {
    expected.for_each_wrong(state, rank, [&](const Expectation::Verdict& wrong) {
      const std::string_view fault = wrong.terms == 0                   ? "empty"
                                     : wrong.terms < wrong.wanted_terms ? "few"
                                     : wrong.terms > wrong.wanted_terms ? "many"
                                                                        : "other";
      log.fold(
          fault, rank, [&] { return explain(rank, wrong.index); }, wrong.held.count);
    });
  }
}

WrongOutput explain_wrong_output(const SymbolicMemory& focused, const Collective& collective, int rank,
                                 int index, std::string_view owner, int parts_of_a_chunk) {
  const History history(focused, collective, rank, index);
  const auto names = [&](const std::vector<Input>& inputs) { return name_inputs(inputs, parts_of_a_chunk); };
  const std::vector<Input> expected = expected_terms(collective, rank, index);
  std::map<Input, int> surplus = history.inputs();
  const bool uninitialised = history.has_uninitialised();
  const bool only_uninitialised = surplus.empty();
  std::vector<Input> missing;
  std::vector<Input> doubled;
  std::vector<Input> foreign;
  for (const Input& term : expected) {
    const auto found = surplus.extract(term);
    if (!found) missing.push_back(term);
    if (found && found.mapped() > 1) doubled.push_back(term);
  }
  foreign.reserve(surplus.size());
  for (const auto& [term, times] : surplus) foreign.push_back(term);

  std::vector<std::string> problems;
  if (uninitialised)
    problems.emplace_back(only_uninitialised ? "is uninitialised" : "includes uninitialised data");
  if (!missing.empty() && !only_uninitialised) problems.push_back("is missing " + names(missing));
  if (!doubled.empty()) problems.push_back(fmt::format("counts {} more than once", names(doubled)));
  if (!foreign.empty()) problems.push_back(fmt::format("wrongly holds {}", names(foreign)));

  return {.message = fmt::format(
              "{} of {} {}\n  {}{} needs {}{} there", name_of_part({Buffer::output, index}, parts_of_a_chunk),
              owner, fmt::join(problems, ", and "), printable(collective.name()),
              has_root(collective.kind()) ? fmt::format(" with root {}", collective.root()) : "",
              expected.size() > 1 ? "the sum of " : "", names(expected)),
          .doubler = doubled.empty() ? kNoNode : history.doubler_of(doubled[0]),
          .reader_of_nothing = uninitialised ? history.reader_of_nothing() : kNoNode};
}

Finding WrongOutput::finding(Node last_writer,
                             const std::function<std::pair<StepId, std::string>(Node)>& describe) const {
  Finding finding{.kind = "wrong-result", .message = message};
  if (last_writer == kNoNode) finding.message += "\n  no step writes it";
  for (const auto& [node, deed] : {std::pair{last_writer, "wrote it last"},
                                   {doubler, "added the second copy"},
                                   {reader_of_nothing, "read a chunk that nothing had written"}}) {
    if (node == kNoNode) continue;
    const auto [step, line] = describe(node);
    finding.steps.push_back(step);
    finding.message += fmt::format("{} ({})", line, deed);
  }
  return finding;
}

}  // namespace collc
