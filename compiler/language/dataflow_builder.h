#pragma once

#include <map>
#include <optional>
#include <string>

#include "compiler/language/chunk_map.h"
#include "compiler/language/dataflow.h"
#include "compiler/language/limits.h"
#include "compiler/language/rank_sets.h"

namespace collc {

/// Keeps the books while a program runs: which chunks each rank holds, and whose
/// contributions are in them. It records the dataflow, and throws ProgramFault at a transfer that is wrong.
class DataflowBuilder {
 public:
  /// Where in the program the next transfers come from.
  struct Origin {
    std::int64_t statement = -1;  ///< how many transfer statements ran before
    int line = 0;
  };
  struct WrongResult {
    std::string message;
    std::int64_t statement;  ///< the last to write the chunk; -1 if none did
  };

  DataflowBuilder(Collective collective, const Budget& budget);

  /// Starts a statement that moves these chunks.
  void select(std::vector<ChunkRange> chunks, Origin origin);
  void send(int from, int to);
  void reduce(int from, int to);
  void fold(std::vector<int> from, int to);
  /// In place of those three: only counts the least that so many hops add to the runs moved.
  /// Returns how many of them are messages.
  std::int64_t count_hops(std::int64_t hops);
  std::int64_t moves() const { return moves_; }

  bool in_round() const { return round_ != kNoRound; }
  void begin_round() { round_ = rounds_++; }
  void end_round();
  void begin_sequence() { ++open_sequences_; }
  void end_sequence() { --open_sequences_; }
  std::int64_t channel() const { return channel_; }
  void use_channel(std::int64_t channel) { channel_ = channel; }

  /// Compares what each rank ends with to the collective's definition.
  std::optional<WrongResult> close();
  Dataflow take();

 private:
  /// Stands for the source of the chunk's block, so that a run can span blocks.
  static constexpr RankSets::Id kItsSource = ~RankSets::Id{0};

  struct Held {
    RankSets::Id contributors;
    int line = 0;
    std::int64_t statement = -1;
    bool accumulates = false;
  };
  struct Piece {
    ChunkRange chunks;
    RankSets::Id contributors;
  };
  using Pieces = std::vector<Piece>;

  static void extend(Pieces& pieces, Piece piece);
  /// Of the selected chunks. With `latest`, it sees the sums that this round has made.
  void read(int rank, std::string_view purpose, bool latest, Pieces& pieces) const;
  void add(Pieces& sum, const Pieces& term, int rank);
  void store(int rank, const Pieces& pieces, bool accumulates);
  void count_moves(std::int64_t runs);
  void record(int from, int to, Transfer::Operand operand, bool is_kept, const Pieces& sent);
  std::vector<int> members(RankSets::Id contributors, ChunkId chunk);
  std::string name_chunk(ChunkId chunk) const;
  std::string describe_fault(int rank, ChunkId chunk, const Held* held, RankSets::Id wanted);

  Dataflow flow_;
  Budget budget_;
  ChunkId chunk_count_;
  RankSets sets_;
  std::vector<ChunkMap<Held>> held_;     ///< by rank
  std::vector<ChunkMap<Held>> pending_;  ///< by rank: what this round has written
  std::vector<int> written_in_round_;
  std::vector<ChunkRange> selected_;
  Range recorded_;  ///< where the dataflow has those, once a transfer has carried them
  std::int64_t moves_ = 0;
  std::array<Pieces, 3> spare_;  ///< only to save allocations
  Origin origin_;
  int round_ = kNoRound;
  int rounds_ = 0;
  int open_sequences_ = 0;
  std::int64_t channel_ = 0;
  std::map<std::int64_t, int> dense_channels_;
};

}  // namespace collc
