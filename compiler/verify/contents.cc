// Follows each chunk through a right schedule.
#include <algorithm>

#include "compiler/schedule/limits.h"
#include "compiler/verify/checks.h"
#include "compiler/verify/rank_memory.h"

namespace collc {
namespace {

constexpr int kNoChunk = -1;

struct Held {
  int chunk = kNoChunk;
  int terms = 1;
  int lowest_rank = 0;
  int highest_rank = 0;
};

class ChunkFollower {
 public:
  ChunkFollower(const WaitGraph& graph, const Collective& collective, Placement placement)
      : graph_(graph), collective_(collective), first_sent_(graph.numbers().size()) {
    const Schedule& schedule = graph.schedule();
    contents_.steps.resize(graph.numbers().size());
    std::size_t steps = 0;
    for (int rank = 0; rank < schedule.rank_count(); ++rank) {
      contents_.first_step.push_back(steps);
      for (const Lane& lane : schedule.ranks[rank].lanes) steps += lane.steps.size();
      cells_.emplace_back(memories_.emplace_back(schedule, collective, rank, placement).cells());
      for (int index = 0; collective.has_input(rank) && index < collective.input_size(rank); ++index)
        at(rank, {Buffer::input, index}) = {collective.input_chunk(rank, index), 1, rank, rank};
      for (const InitialCopy& copy : schedule.ranks[rank].copies) {
        const Held copied = at(rank, {Buffer::input, copy.input_index});
        at(rank, {Buffer::output, copy.output_index}) = copied;
        contents_.names_every_chunk &= copied.chunk != kNoChunk;
      }
    }
  }

  Contents run() {
    for (const Node node : graph_.order()) {
      if (graph_.numbers().step(node).type != StepType::nop) follow(node);
    }
    return std::move(contents_);
  }

 private:
  Held& at(int rank, ChunkRef location) { return cells_[rank][memories_[rank].cell(location)]; }

  void follow(Node node) {
    const Step& step = graph_.numbers().step(node);
    const StepTraits& does = step.traits();
    const int rank = graph_.numbers().rank(node);
    first_sent_[node] = sent_.size();
    Contents::Span& span = contents_.steps[node];
    span.first = contents_.runs.size();
    for (int i = 0; i < step.count; ++i) {
      Held held = does.receives ? sent_[first_sent_[graph_.waits(node).message] + i]
                                : at(rank, (does.reads_dst ? step.dst : step.src) + i);
      const Terms terms = does.reduces() ? add(held, at(rank, step.src + i)) : Terms{};
      append(span, held.chunk, terms);
      if (does.writes_dst) at(rank, step.dst + i) = held;
      if (does.sends) sent_.push_back(held);
      if (has_rank_blocks(collective_.kind())) note_block(rank, does, held, contents_.runs[span.first]);
    }
  }

  Terms add(Held& a, const Held& b) {
    const Terms terms{a.terms, b.terms, b.lowest_rank < a.lowest_rank};
    contents_.in_rank_order &= a.highest_rank < b.lowest_rank || b.highest_rank < a.lowest_rank;
    a = {a.chunk == b.chunk ? a.chunk : kNoChunk, std::min(a.terms + b.terms, limits::kRanks),
         std::min(a.lowest_rank, b.lowest_rank), std::max(a.highest_rank, b.highest_rank)};
    return terms;
  }

  void append(Contents::Span& span, int chunk, const Terms& terms) {
    contents_.names_every_chunk &= chunk != kNoChunk;
    std::vector<ChunkRun>& runs = contents_.runs;
    if (span.count > 0 && runs.back().first_chunk + runs.back().count == chunk &&
        runs.back().terms == terms) {
      ++runs.back().count;
    } else {
      runs.push_back({chunk, 1, terms});
      ++span.count;
    }
  }

  void note_block(int rank, const StepTraits& does, const Held& held, const ChunkRun& first_run) {
    const int block_chunks = collective_.block_chunks();
    contents_.relays_blocks |=
        !collective_.input_index(rank, held.chunk) && !collective_.output_index(rank, held.chunk);
    if (!does.sends) return;
    contents_.forwards_blocks |= held.lowest_rank != rank || held.highest_rank != rank;
    contents_.packs_blocks |= held.chunk / block_chunks != first_run.first_chunk / block_chunks;
  }

  const WaitGraph& graph_;
  const Collective& collective_;
  Contents contents_;
  std::vector<RankMemory> memories_;
  std::vector<std::vector<Held>> cells_;
  std::vector<Held> sent_;
  std::vector<std::size_t> first_sent_;  ///< by node
};

}  // namespace

Contents trace_contents(const WaitGraph& graph, const Collective& collective) {
  const std::vector<Placement> placements = graph.schedule().placements();
  Contents contents = ChunkFollower(graph, collective, placements[0]).run();
  if (placements.size() == 1) return contents;
  // A step that reads what the other placement has overwritten holds different things in the two.
  const Contents other = ChunkFollower(graph, collective, placements[1]).run();
  const auto same = [](const ChunkRun& a, const ChunkRun& b) {
    return a.first_chunk == b.first_chunk && a.count == b.count && a.terms == b.terms;
  };
  if (!std::ranges::equal(contents.runs, other.runs, same))
    contents.names_every_chunk = contents.in_rank_order = false;
  return contents;
}

}  // namespace collc
