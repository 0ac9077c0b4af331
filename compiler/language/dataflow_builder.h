#pragma once

#include <boost/dynamic_bitset.hpp>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>

#include "compiler/language/dataflow.h"
#include "compiler/language/limits.h"

namespace collc {

/// Keeps the books while a program runs: which version of each chunk each rank holds, and whose
/// contributions are in it. It records the dataflow, and throws ProgramFault at a transfer that is wrong.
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
  void select(const std::vector<std::int64_t>& chunks, Origin origin);
  void send(int from, int to);
  void reduce(int from, int to);
  void fold(std::vector<int> from, int to);

  bool in_round() const { return round_ != kNoRound; }
  void begin_round() { round_ = rounds_++; }
  void end_round();
  std::int64_t channel() const { return channel_; }
  void use_channel(std::int64_t channel) { channel_ = channel; }

  /// Compares what each rank ends with to the collective's definition, and records the outputs.
  std::optional<WrongResult> close();
  Dataflow take() { return std::move(flow_); }

 private:
  using RankSet = boost::dynamic_bitset<>;

  struct Held {
    VersionId version = kNoVersion;
    int only_contributor = 0;  ///< if `contributors` is null
    std::shared_ptr<const RankSet> contributors{};
  };
  struct Slot {
    Held now;
    std::int64_t statement = -1;
    int pending = -1;  ///< into `pending_`, if written in this round
  };
  struct PendingWrite {
    Slot* slot;
    Held held;
    bool accumulates;
    int line;
  };

  Slot& slot(int rank, int chunk);
  const Held& require(int rank, int chunk, std::string_view purpose);
  void store(int rank, int chunk, Held held, bool accumulates);
  void begin_transfer(int from, int to);
  Held move(int chunk, const Held& sent, const Held* operand);
  RankSet contributors(const Held& held) const;
  std::string name_chunk(int chunk) const;
  std::optional<std::string> find_fault(int rank, int index, const Held& held) const;

  Dataflow flow_;
  Budget budget_;
  std::int64_t chunk_count_;
  std::vector<std::unordered_map<int, Slot>> slots_;  ///< by rank and chunk
  std::vector<PendingWrite> pending_;
  std::vector<int> selected_;
  Origin origin_;
  int round_ = kNoRound;
  int rounds_ = 0;
  std::int64_t channel_ = 0;
  std::map<std::int64_t, int> dense_channels_;
};

}  // namespace collc
