#include "compiler/verify/wrong_output.h"

#include <fmt/format.h>

#include "compiler/support/text.h"
#include "compiler/verify/checks.h"

namespace collc {
namespace {

/// "i[0] of ranks 1 to 3", with one such part for each input index.
std::string name_inputs(const SymbolicState& state, const std::vector<Value>& inputs) {
  constexpr std::size_t kMostParts = 4;
  std::map<int, std::vector<int>> ranks_by_index;
  for (const Value value : inputs)
    ranks_by_index[state.origin(value).index].push_back(state.origin(value).rank);
  std::vector<std::string> parts;
  for (const auto& [index, ranks] : ranks_by_index) {
    if (parts.size() == kMostParts) return fmt::format("{}, and more", fmt::join(parts, ", "));
    parts.push_back(fmt::format("i[{}] of rank{} {}", index, ranks.size() > 1 ? "s" : "", listed(ranks)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

std::vector<Value> expected_terms(const SymbolicState& state, const Collective& collective, int rank,
                                  int index) {
  const int chunk = collective.output_chunk(rank, index);
  std::vector<Value> terms;
  for (const Range sources : collective.sources(rank, index)) {
    for (int source = sources.begin; source < sources.end; ++source) {
      terms.push_back(state.input(source, collective.input_index(source, chunk).value()));
    }
  }
  return terms;
}

Finding explain_wrong_output(const WaitGraph& graph, const SymbolicState& state, const Collective& collective,
                             Placement placement, int rank, int index, const FindingLog& log) {
  const Schedule& schedule = graph.schedule();
  const Value value = state.output(rank, index);
  const std::vector<Value> expected = expected_terms(state, collective, rank, index);
  std::map<Value, std::uint32_t> surplus = state.terms(value);
  const bool uninitialised = surplus.erase(kUninitialised) > 0;
  const bool only_uninitialised = surplus.empty();
  std::vector<Value> missing;
  std::vector<Value> doubled;
  std::vector<Value> foreign;
  for (const Value term : expected) {
    const auto found = surplus.extract(term);
    if (!found) missing.push_back(term);
    if (found && found.mapped() > 1) doubled.push_back(term);
  }
  foreign.reserve(surplus.size());
  for (const auto& [term, times] : surplus) foreign.push_back(term);

  std::vector<std::string> problems;
  if (uninitialised)
    problems.emplace_back(only_uninitialised ? "is uninitialised" : "includes uninitialised data");
  if (!missing.empty() && !only_uninitialised)
    problems.push_back("is missing " + name_inputs(state, missing));
  if (!doubled.empty())
    problems.push_back(fmt::format("counts {} more than once", name_inputs(state, doubled)));
  if (!foreign.empty()) problems.push_back(fmt::format("wrongly holds {}", name_inputs(state, foreign)));

  Finding finding{
      .kind = "wrong-result",
      .message = fmt::format(
          "o[{}] of rank {}{} {}\n  {}{} needs {}{} there", index, rank,
          placement_suffix(schedule, placement), fmt::join(problems, ", and "), printable(collective.name()),
          has_root(collective.kind()) ? fmt::format(" with root {}", collective.root()) : "",
          expected.size() > 1 ? "the sum of " : "", name_inputs(state, expected)),
      .place = schedule.ranks[rank].place};
  const auto blame = [&](Node node, std::string_view deed) {
    if (node == kNoNode) return;
    finding.steps.push_back(graph.numbers().id(node));
    finding.message += fmt::format("{} ({})", log.step_line(finding.steps.back()), deed);
  };
  blame(state.writer_of_output(rank, index), "wrote it last");
  if (finding.steps.empty()) {
    finding.message += "\n  no step writes it";
  } else {
    finding.place = place_of(schedule, finding.steps[0]);
  }
  if (!doubled.empty()) blame(state.doubler_of(value, doubled[0]), "added the second copy");
  if (uninitialised) blame(state.reader_of_nothing(value), "read a chunk that nothing had written");
  return finding;
}

}  // namespace collc
