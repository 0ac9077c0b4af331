// What each collective means: the one definition behind compiling, verifying, replaying and running.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "compiler/support/range.h"

namespace collc {

/// An alltoall on 65,536 ranks has 2^32 chunks.
using ChunkId = std::int64_t;
using ChunkRange = LongRange;

enum class CollectiveKind : std::uint8_t {
  allreduce,
  reduce,
  broadcast,
  reduce_scatter,
  allgather,
  gather,
  scatter,
  alltoall,
  scan,
  exscan,
  barrier,
  declared,  ///< defined by a `collective` declaration
  unknown,   ///< `coll="custom"` with no definition, or no `coll` at all
};

inline constexpr std::array<std::string_view, 11> kCollectiveNames{
    "allreduce", "reduce",   "broadcast", "reduce_scatter", "allgather", "gather",
    "scatter",   "alltoall", "scan",      "exscan",         "barrier"};

std::string_view name_of(CollectiveKind kind);
/// In any letter case, with or without underscores.
std::optional<CollectiveKind> find_collective(std::string_view name);
/// Throws UsageError for a name that `find_collective` does not know.
CollectiveKind parse_collective(std::string_view name);
/// The names of the collectives, and of their uneven forms.
std::vector<std::string> form_names();
constexpr bool has_root(CollectiveKind kind) {
  using enum CollectiveKind;
  return kind == reduce || kind == broadcast || kind == gather || kind == scatter;
}
/// Throws UsageError unless the root is one of the ranks.
void require_root(int root, int ranks);
/// Whether the larger buffer holds one block for each rank.
constexpr bool has_rank_blocks(CollectiveKind kind) {
  return kind >= CollectiveKind::reduce_scatter && kind <= CollectiveKind::alltoall;
}
/// Whether an output can hold the contributions of several ranks.
constexpr bool reduces(CollectiveKind kind) {
  using enum CollectiveKind;
  return kind == allreduce || kind == reduce || kind == reduce_scatter || kind == scan || kind == exscan ||
         kind >= declared;
}
/// Whether its buffers have no long runs of consecutive chunks, so that its cost follows their sizes.
constexpr bool is_handled_chunkwise(CollectiveKind kind) {
  return kind == CollectiveKind::alltoall || kind == CollectiveKind::declared;
}
/// Whether it is one of the eight that NCCL and its relatives have.
constexpr bool is_nccl_collective(CollectiveKind kind) { return kind <= CollectiveKind::alltoall; }

/// A collective with rank blocks also has an uneven form, such as alltoallv, in which each block has a count
/// of its own. The two have the same data flow.
struct CollectiveForm {
  CollectiveKind kind = CollectiveKind::unknown;
  bool uneven = false;

  /// Whether every rank of a call knows the counts of all blocks.
  bool all_know_counts() const {
    return !uneven || kind == CollectiveKind::allgather || kind == CollectiveKind::reduce_scatter;
  }
  /// Whether a call may be in place on some ranks only, as when the others lack a buffer or have an empty
  /// one.
  bool placements_may_differ() const {
    return uneven || has_root(kind) || kind == CollectiveKind::exscan || kind == CollectiveKind::barrier;
  }
  bool operator==(const CollectiveForm&) const = default;
};

std::string_view name_of(CollectiveForm form);
std::vector<std::string_view> names_of_all_forms();
std::optional<CollectiveForm> find_form(std::string_view name);
/// Throws UsageError for a name that `find_form` does not know.
CollectiveForm parse_form(std::string_view name);

/// A collective that the user defined.
struct Declaration {
  struct Part {
    std::vector<int> input;                   ///< chunk numbers, in buffer order
    std::vector<int> output;                  ///< chunk numbers, in buffer order
    std::vector<std::vector<Range>> sources;  ///< for each output chunk, the ranks that contribute to it

    /// Whether both buffers consist of aligned runs of `block` chunks, each with one set of contributors.
    /// Only then does it not matter how a block's elements are shared out among its chunks.
    bool has_whole_blocks(int block) const;
  };

  std::string name;
  int block_chunks = 1;
  std::vector<Part> ranks;
};

/// A collective for a number of ranks and chunks. Buffers consist of blocks, and blocks of chunks.
/// An "index" is a position in a rank's buffer; a "chunk" is a number that all ranks share.
class Collective {
 public:
  Collective(CollectiveKind kind, int ranks, int block_chunks, int root = 0);
  explicit Collective(std::shared_ptr<const Declaration> declaration);

  CollectiveKind kind() const { return kind_; }
  std::string_view name() const { return declaration_ ? declaration_->name : name_of(kind_); }
  const std::shared_ptr<const Declaration>& declaration() const { return declaration_; }
  int ranks() const { return ranks_; }
  int root() const { return root_; }
  int block_chunks() const { return block_chunks_; }
  /// Chunks of the largest buffer: `nchunksperloop`.
  int loop_chunks() const { return loop_chunks_; }
  /// Chunks are numbered `0..chunk_count()`.
  ChunkId chunk_count() const;

  /// A buffer has its size even where it carries nothing, as a non-root's output does.
  int input_size(int rank) const;
  int output_size(int rank) const;
  bool has_input(int rank) const;
  bool has_output(int rank) const;
  /// In place, where each buffer starts in the memory that they share.
  int input_start(int rank) const;
  int output_start(int rank) const;

  ChunkId input_chunk(int rank, int index) const;
  ChunkId output_chunk(int rank, int index) const;
  std::optional<int> input_index(int rank, ChunkId chunk) const;
  std::optional<int> output_index(int rank, ChunkId chunk) const;
  /// The chunks from `index` on, as far as they are consecutive. Those of an output also have the same
  /// `sources`, unless each block has its own.
  ChunkRange input_run(int rank, int index) const;
  ChunkRange output_run(int rank, int index) const;
  /// These call `visit(index, run)` for each of those runs, if the rank has that buffer.
  template <class Visit>
  void for_each_input_run(int rank, Visit&& visit) const {
    for_each_run(rank, has_input(rank) ? input_size(rank) : 0, &Collective::input_run, visit);
  }
  template <class Visit>
  void for_each_output_run(int rank, Visit&& visit) const {
    for_each_run(rank, has_output(rank) ? output_size(rank) : 0, &Collective::output_run, visit);
  }
  /// The ranks whose input chunk `output_chunk(rank, index)` must be in that output, each once.
  std::vector<Range> sources(int rank, int index) const;

  /// The rank that sends a block of a collective with rank blocks; in a reduce-scatter, the one that gets it.
  int source_of_block(std::int64_t block) const;
  /// Whether each chunk is in one input only, and those are on several ranks.
  bool has_a_source_for_each_block() const {
    return kind_ == CollectiveKind::allgather || kind_ == CollectiveKind::gather ||
           kind_ == CollectiveKind::alltoall;
  }

  /// nccl-tests' factor from size / time to bus bandwidth.
  double bus_factor() const;

 private:
  struct Indexes {
    std::unordered_map<ChunkId, int> input;
    std::unordered_map<ChunkId, int> output;
  };

  template <class RunAt, class Visit>
  void for_each_run(int rank, int size, RunAt run_at, Visit& visit) const {
    for (int index = 0; index < size;) {
      const ChunkRange run = (this->*run_at)(rank, index);
      visit(index, run);
      index += static_cast<int>(run.size());
    }
  }
  bool input_is_one_block() const;
  bool output_is_one_block() const;

  CollectiveKind kind_;
  int ranks_;
  int block_chunks_;
  int loop_chunks_;
  int root_ = 0;
  std::shared_ptr<const Declaration> declaration_;
  std::shared_ptr<const std::vector<Indexes>> indexes_;
};

}  // namespace collc
