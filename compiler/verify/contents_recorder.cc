#include "compiler/verify/contents_recorder.h"

#include "compiler/schedule/limits.h"

namespace collc {

ContentsRecorder::ContentsRecorder(const StepNumbers& numbers, const Schedule& schedule)
    : numbers_(numbers), collective_(schedule.collective()) {
  contents_.steps.resize(numbers.size());
  std::size_t steps = 0;
  for (const Rank& rank : schedule.ranks) {
    contents_.first_step.push_back(steps);
    for (const Lane& lane : rank.lanes) steps += lane.steps.size();
  }
}

void ContentsRecorder::record(const SymbolicMemory& state, Node node, const Piece& piece, Value a, Value b) {
  const SymbolicMemory::Sum sum = state.sum(piece.value);
  contents_.names_every_chunk &= sum.is_one_chunk;
  in_any_step_ += sum.contributors;
  if (node == kNoNode) return;

  Terms terms;
  if (a >= 0) {
    const Contributors left = state.sum(a).contributors;
    const Contributors right = state.sum(b).contributors;
    const auto capped = [](std::uint32_t count) {
      return static_cast<int>(std::min<std::uint32_t>(count, limits::kRanks));
    };
    terms = {capped(left.count), capped(right.count), right.lowest < left.lowest};
    contents_.in_rank_order &= left.highest < right.lowest || right.highest < left.lowest;
  }
  std::vector<ChunkRun>& runs = contents_.runs;
  Contents::Span& span = contents_.steps[node];
  if (span.count == 0) span.first = runs.size();
  if (span.count > 0 && runs.back().first_chunk + runs.back().count == piece.chunk &&
      runs.back().terms == terms) {
    runs.back().count += piece.count;
  } else {
    runs.push_back({piece.chunk, piece.count, terms});
    ++span.count;
  }
  if (has_rank_blocks(collective_.kind()))
    note_block(numbers_.rank(node), numbers_.step(node).traits().sends,
               {piece.chunk, piece.chunk + piece.count}, sum.contributors, runs[span.first].first_chunk);
}

void ContentsRecorder::note_block(int rank, bool sends, ChunkRange chunks, const Contributors& contributors,
                                  ChunkId first_of_step) {
  const ChunkRange input = collective_.input_run(rank, 0);
  for (ChunkId next = chunks.begin; next < chunks.end && !contents_.relays_blocks;) {
    const std::optional<int> index = collective_.output_index(rank, next);
    contents_.relays_blocks = !index && !collective_.input_index(rank, next);
    next = index ? collective_.output_run(rank, *index).end : input.end;
  }
  if (!sends) return;
  contents_.forwards_blocks |= collective_.has_a_source_for_each_block()
                                   ? chunks.begin < input.begin || chunks.end > input.end
                                   : contributors.lowest != rank || contributors.highest != rank;
  for (const ChunkId chunk : {chunks.begin, chunks.end - 1})
    contents_.packs_blocks |=
        chunk / collective_.block_chunks() != first_of_step / collective_.block_chunks();
}

Contents ContentsRecorder::take(int root) {
  // The inputs of the other ranks then hold nothing.
  if (collective_.kind() == CollectiveKind::broadcast || collective_.kind() == CollectiveKind::scatter)
    contents_.names_every_chunk &= in_any_step_.lowest >= root && in_any_step_.highest <= root;
  return std::move(contents_);
}

}  // namespace collc
