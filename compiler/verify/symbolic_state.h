// Runs a race-free schedule on symbols in place of numbers.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "compiler/verify/rank_memory.h"
#include "compiler/verify/wait_graph.h"

namespace collc {

/// What a chunk of memory holds: nothing, a chunk of some rank's input, or a sum of two other values.
using Value = int;
inline constexpr Value kUninitialised = 0;

/// A multiset of contributions, as their number and the sum of a 128-bit hash of each.
/// Two different multisets of one size agree with odds of about 2^-100 or less.
struct Fingerprint {
  __extension__ unsigned __int128 sum = 0;
  std::uint32_t count = 0;  ///< saturates, so that repeated doubling cannot wrap round

  Fingerprint& operator+=(const Fingerprint& other);
  auto operator<=>(const Fingerprint&) const = default;
};

class SymbolicState {
 public:
  enum class InitialCopies : bool { skip, apply };

  struct Input {
    int rank;
    int index;
  };

  SymbolicState(const WaitGraph& graph, Placement placement, InitialCopies copies = InitialCopies::apply);

  /// At the end.
  Value output(int rank, int index) const { return cells_[cell(rank, {Buffer::output, index})].value; }
  Node writer_of_output(int rank, int index) const {
    return cells_[cell(rank, {Buffer::output, index})].writer;
  }

  Value input(int rank, int index) const { return first_input_[rank] + index; }
  /// Where an input value came from.
  Input origin(Value value) const;
  Fingerprint fingerprint(Value value) const;
  /// Equal for sums that associate alike, and so round alike. The order of two terms does not matter.
  std::uint64_t shape(Value value) const;

  /// How often each input, and kUninitialised, occurs in `value`: exact, and too slow but to explain a fault.
  std::map<Value, std::uint32_t> terms(Value value) const;
  /// For each value, the ranks that have some input in it.
  std::vector<std::vector<Range>> ranks_in(const std::vector<Value>& values) const;
  /// The step that first added `term` to itself on the way to `value`.
  Node doubler_of(Value value, Value term) const;
  /// The step that read the uninitialised chunk that is in `value`, if any did.
  Node reader_of_nothing(Value value) const;

 private:
  struct Cell {
    Value value = kUninitialised;
    Node writer = kNoNode;
  };
  /// A step that reads an uninitialised chunk makes a Sum of two kUninitialised, to leave its trace.
  struct Sum {
    Fingerprint fingerprint;
    std::uint64_t shape;
    Value left;
    Value right;
    Node step;

    bool is_trace() const { return left == kUninitialised; }
  };

  std::size_t cell(int rank, ChunkRef location) const {
    return first_cell_[rank] + memories_[rank].cell(location);
  }
  bool is_sum(Value value) const { return value >= first_input_.back(); }
  const Sum& sum(Value value) const { return sums_[value - first_input_.back()]; }
  Value store(const Sum& sum);
  Value add(Value left, Value right, Node step);
  Value read(std::size_t cell, Node step);
  void run(const WaitGraph& graph);

  std::vector<RankMemory> memories_;
  std::vector<std::size_t> first_cell_;
  std::vector<Value> first_input_;  ///< by rank, and then the first sum
  std::vector<Cell> cells_;
  std::vector<Sum> sums_;
};

}  // namespace collc
