#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/export/graphviz.h"
#include "compiler/support/text.h"
#include "compiler/verify/checks.h"
#include "compiler/verify/rank_memory.h"

namespace collc {
namespace {

struct Hop {
  int from;
  int to;
  bool adds;

  auto operator<=>(const Hop&) const = default;
};

/// Dyes the chunk wherever an input has it, and sees which messages get stained. Gives each hop's rounds.
std::map<Hop, std::vector<int>> follow_chunk(const Schedule& schedule, const Collective& collective,
                                             int chunk) {
  FindingLog ignored;
  const StepNumbers numbers(schedule);
  const Matching matching = match_messages(schedule, numbers, ignored);
  const WaitGraph graph(schedule, numbers, matching);

  std::vector<RankMemory> memories;
  std::vector<std::vector<bool>> dyed;
  for (int rank = 0; rank < schedule.rank_count(); ++rank) {
    const RankMemory& memory = memories.emplace_back(schedule, collective, rank, schedule.placements()[0]);
    std::vector<bool>& cells = dyed.emplace_back(memory.cells());
    if (const auto index = collective.input_index(rank, chunk))
      cells[memory.cell({Buffer::input, *index})] = true;
    for (const InitialCopy& copy : schedule.ranks[rank].copies) {
      cells[memory.cell({Buffer::output, copy.output_index})] =
          cells[memory.cell({Buffer::input, copy.input_index})];
    }
  }

  std::map<Hop, std::vector<int>> hops;
  std::set<std::pair<Node, int>> stained;  // a sending step, and a position in its message
  for (const Node node : graph.order()) {
    const Step& step = numbers.step(node);
    const StepTraits& does = step.traits();
    const int rank = numbers.rank(node);
    const Node sender = graph.waits(node).message;
    for (int i = 0; step.type != StepType::nop && i < step.count; ++i) {
      const bool arrives = stained.contains({sender, i});
      if (arrives) hops[{numbers.rank(sender), rank, does.reduces()}].push_back(graph.round(node));
      const bool has_dye = arrives || (does.reads_src && dyed[rank][memories[rank].cell(step.src + i)]) ||
                           (does.reads_dst && dyed[rank][memories[rank].cell(step.dst + i)]);
      if (does.writes_dst) dyed[rank][memories[rank].cell(step.dst + i)] = has_dye;
      if (does.sends && has_dye) stained.emplace(node, i);
    }
  }
  return hops;
}

/// If the ranks with a link either way form a tree, it is drawn as one.
/// Anything with a cycle goes on a circle.
bool is_tree(const std::map<Hop, std::vector<int>>& hops, std::size_t ranks) {
  std::set<std::pair<int, int>> pairs;
  for (const auto& [hop, rounds] : hops) pairs.insert(std::minmax(hop.from, hop.to));
  return pairs.size() < ranks;
}

}  // namespace

std::string draw_chunk(const Schedule& schedule, int chunk) {
  const Collective collective = schedule.collective();
  if (chunk >= collective.chunk_count()) {
    throw UsageError(
        fmt::format("there is no chunk {}: the chunks are 0 to {}", chunk, collective.chunk_count() - 1));
  }
  const std::map<Hop, std::vector<int>> hops = follow_chunk(schedule, collective, chunk);
  if (hops.size() > kMostDrawn) {
    throw UsageError(
        fmt::format("chunk {} makes {}, too many to draw (the limit is {}); compile for fewer ranks", chunk,
                    counted(std::ssize(hops), "hop"), with_commas(kMostDrawn)));
  }
  std::set<int> ranks;
  for (const auto& [hop, rounds] : hops) ranks.insert({hop.from, hop.to});
  for (int rank = 0; hops.empty() && rank < schedule.rank_count(); ++rank) {
    if (collective.input_index(rank, chunk)) ranks.insert(rank);
  }

  const bool as_tree = is_tree(hops, ranks.size());
  std::string dot = fmt::format(
      "digraph chunk {{\n"
      "  graph [layout={}, mindist=0.6, pad=0.2, fontname=Helvetica, fontsize=13, labelloc=t,\n"
      "         label=\"{}: chunk {}\\narrows give the round; orange ones are added on arrival\\n \"];\n"
      "  node [shape=circle, style=filled, fillcolor=\"#f0f2f4\", color=\"#8c959f\", fontname=Helvetica, "
      "fontsize=11];\n"
      "  edge [arrowsize=0.7, fontname=Helvetica, fontsize=11];\n",
      as_tree ? "dot" : "circo", dot_escaped(schedule.name), chunk);
  for (const int rank : ranks) dot += fmt::format("  r{0} [label=\"rank {0}\"];\n", rank);
  for (const auto& [hop, rounds] : hops) {
    const bool points_up = as_tree && hop.adds;  // so that a reduction's root is at the top
    dot += fmt::format("  r{0} -> r{1} [label=\" {2} \", color=\"{3}\", fontcolor=\"{3}\"{4}];\n",
                       points_up ? hop.to : hop.from, points_up ? hop.from : hop.to, fmt::join(rounds, ", "),
                       hop.adds ? "#bc4c00" : "#0969da", points_up ? ", dir=back" : "");
  }
  return dot + "}\n";
}

}  // namespace collc
