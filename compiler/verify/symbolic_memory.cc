#include "compiler/verify/symbolic_memory.h"

#include "compiler/verify/contents_recorder.h"

namespace collc {

void SymbolicMemory::add_rank(const RankMemory& addresses, Partition<int> partition,
                              const Collective& collective) {
  const int rank = first_rank_ + static_cast<int>(memories_.size());
  Memory& memory = memories_.emplace_back(Memory{addresses, std::move(partition)});
  for (int cell = 0; cell < memory.partition.size(); ++cell) {
    const Range places = memory.partition.cell(cell);
    memory.cells.push_back({static_cast<int>(pieces_.size()), static_cast<int>(pieces_.size()) + 1});
    pieces_.push_back({places.begin, places.size(), uninitialised()});
  }
  std::vector<Piece> input;
  for (int index = 0; index < collective.input_size(rank); index += input.back().count) {
    const ChunkRange run = collective.input_run(rank, index);
    input.push_back({run.begin, static_cast<int>(run.size()),
                     collective.has_a_source_for_each_block() ? own_source() : rank});
  }
  write(rank, {Buffer::input, 0}, collective.input_size(rank), input);
}

std::vector<Piece> SymbolicMemory::output(int rank) const {
  const Memory& memory = memory_of(rank);
  std::vector<Piece> pieces;
  gather(memory, {Buffer::output, 0}, memory.addresses.size_of(Buffer::output), pieces);
  return pieces;
}

SymbolicMemory::Sum SymbolicMemory::sum(Value value) const {
  if (value > own_source()) return sums_[value - own_source() - 1];
  return {.contributors = Contributors::of(value),
          .shape = hash_with(3, value),
          .is_one_chunk = value != uninitialised()};
}

Value SymbolicMemory::store(const Sum& sum) {
  sums_.push_back(sum);
  return value_count() - 1;
}

void SymbolicMemory::extend(std::vector<Piece>& pieces, const Piece& piece) const {
  if (pieces.empty() || pieces.back().chunk + pieces.back().count != piece.chunk)
    return pieces.push_back(piece);
  Piece& last = pieces.back();
  if (last.value != piece.value) {
    if (std::min(last.value, piece.value) <= own_source()) return pieces.push_back(piece);
    const Sum& a = sums_[last.value - own_source() - 1];
    const Sum& b = sums_[piece.value - own_source() - 1];
    if (!a.is_one_chunk || !b.is_one_chunk || a.shape != b.shape || a.contributors != b.contributors)
      return pieces.push_back(piece);
    if (focus_ && *focus_ >= piece.chunk) last.value = piece.value;
  }
  last.count += piece.count;
}

void SymbolicMemory::gather(const Memory& memory, ChunkRef first, int count,
                            std::vector<Piece>& pieces) const {
  pieces.clear();
  const Range cells = memory.partition.cells_of(memory.addresses.cells(first, count));
  for (const Range cell : std::span(memory.cells).subspan(cells.begin, cells.size())) {
    for (int piece = cell.begin; piece < cell.end; ++piece) extend(pieces, pieces_[piece]);
  }
}

void SymbolicMemory::read(int rank, ChunkRef first, int count, Node step, std::vector<Piece>& pieces) {
  gather(memory_of(rank), first, count, pieces);
  if (step == kNoNode) return;
  for (Piece& piece : pieces) {
    if (piece.value == uninitialised())
      piece.value = store({.contributors = Contributors::of(piece.value),
                           .left = piece.value,
                           .right = piece.value,
                           .step = step,
                           .is_one_chunk = false});
  }
}

void SymbolicMemory::write(int rank, ChunkRef first, int count, std::span<const Piece> pieces) {
  Memory& memory = memories_[rank - first_rank_];
  const Range cells = memory.partition.cells_of(memory.addresses.cells(first, count));
  auto next = pieces.begin();
  int taken = 0;
  for (int cell = cells.begin; cell < cells.end; ++cell) {
    memory.cells[cell].begin = static_cast<int>(pieces_.size());
    for (int room = memory.partition.cell(cell).size(); room > 0;) {
      const int part = std::min(room, next->count - taken);
      pieces_.push_back({next->chunk + taken, part, next->value});
      room -= part;
      if ((taken += part) < next->count) continue;
      taken = 0;
      ++next;
    }
    memory.cells[cell].end = static_cast<int>(pieces_.size());
  }
}

void SymbolicMemory::add(std::span<const Piece> left, std::span<const Piece> right, Node step,
                         std::vector<Piece>& sums) {
  sums.clear();
  auto other = right.begin();
  int taken = 0;
  for (Piece piece : left) {
    while (piece.count > 0) {
      const Sum a = sum(piece.value);
      const Sum b = sum(other->value);
      const ChunkId shift = other->chunk + taken - piece.chunk;
      Sum both{a.contributors,
               scramble(a.shape + b.shape),
               shift,
               piece.value,
               other->value,
               step,
               a.is_one_chunk && b.is_one_chunk && shift == 0};
      both.contributors += b.contributors;
      const Piece made{piece.chunk, std::min(piece.count, other->count - taken), store(both)};
      if (recorder_ != nullptr) recorder_->record(*this, step, made, piece.value, other->value);
      extend(sums, made);
      piece = {piece.chunk + made.count, piece.count - made.count, piece.value};
      if ((taken += made.count) < other->count) continue;
      taken = 0;
      ++other;
    }
  }
}

}  // namespace collc
