// The ranks' buffers, with symbols in place of numbers. Consecutive chunks with the same contributors, added
// in the same order, are one symbol, so the cost follows the messages and not their lengths.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compiler/support/partition.h"
#include "compiler/verify/contributors.h"
#include "compiler/verify/rank_memory.h"
#include "compiler/verify/wait_order.h"

namespace collc {

class ContentsRecorder;

/// A rank, for its input; one of two special values; or the sum of two others.
using Value = int;

/// What some consecutive places hold: that value, of consecutive chunks.
struct Piece {
  ChunkId chunk;  ///< the first. If different chunks were added, that of the first term
  int count;
  Value value;
};

class SymbolicMemory {
 public:
  struct Sum {
    Contributors contributors;
    /// Equal for sums that associate alike, and so round alike. The order of two terms does not matter.
    std::uint64_t shape = 0;
    ChunkId shift = 0;  ///< of the right term's chunk from the left's
    Value left = -1;    ///< negative if it is no sum
    Value right = -1;
    Node step = kNoNode;
    bool is_one_chunk = true;  ///< all its terms are, and none is uninitialised
  };

  /// Of two equal neighbours only one's history is kept. The chunk `focus` always keeps its own.
  SymbolicMemory(int ranks, int first_rank, std::optional<ChunkId> focus,
                 ContentsRecorder* recorder = nullptr)
      : ranks_(ranks), first_rank_(first_rank), focus_(focus), recorder_(recorder) {}

  /// The next rank, with its input. `partition` is cut wherever a read or a write begins or ends.
  void add_rank(const RankMemory& addresses, Partition<int> partition, const Collective& collective);

  /// What is uninitialised gets a trace of `step`, unless that is kNoNode.
  void read(int rank, ChunkRef first, int count, Node step, std::vector<Piece>& pieces);
  void write(int rank, ChunkRef first, int count, std::span<const Piece> pieces);
  void add(std::span<const Piece> left, std::span<const Piece> right, Node step, std::vector<Piece>& sums);
  /// A value that was made elsewhere.
  Value assume(const Contributors& contributors) { return store({contributors}); }

  std::vector<Piece> output(int rank) const;
  /// What no step has written.
  Value uninitialised() const { return ranks_; }
  /// The input of whichever rank has the chunk, where only one does. Thus a piece can span the blocks of many
  /// ranks.
  Value own_source() const { return ranks_ + 1; }
  int value_count() const { return ranks_ + 2 + static_cast<int>(sums_.size()); }
  /// A step that reads what is uninitialised makes a sum of two such values, to leave its trace.
  Sum sum(Value value) const;

 protected:
  struct Memory {
    RankMemory addresses;
    Partition<int> partition;
    std::vector<Range> cells{};  ///< among `pieces_`
  };

  const Memory& memory_of(int rank) const { return memories_[rank - first_rank_]; }
  std::ptrdiff_t pieces_stored() const { return std::ssize(pieces_); }
  ContentsRecorder* recorder() const { return recorder_; }

 private:
  Value store(const Sum& sum);
  void extend(std::vector<Piece>& pieces, const Piece& piece) const;
  void gather(const Memory& memory, ChunkRef first, int count, std::vector<Piece>& pieces) const;

  int ranks_;
  int first_rank_;
  std::optional<ChunkId> focus_;
  ContentsRecorder* recorder_;
  std::vector<Memory> memories_;
  std::vector<Piece> pieces_;
  std::vector<Sum> sums_;
};

}  // namespace collc
