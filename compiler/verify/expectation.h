#pragma once

#include "compiler/verify/symbolic_memory.h"

namespace collc {

/// Compares outputs with what the collective defines.
class Expectation {
 public:
  /// Some consecutive chunks of an output that are alike.
  struct Verdict {
    int index;
    Piece held;
    std::uint32_t terms;  ///< 0 if nothing has written them
    std::uint32_t wanted_terms;
    bool is_right;
  };

  explicit Expectation(const Collective& collective)
      : collective_(collective), of_range_(collective.ranks()) {}

  const Collective& collective() const { return collective_; }

  /// It judges even a rank whose output means nothing.
  template <class Visit>
  void for_each_verdict(const SymbolicMemory& state, int rank, Visit&& visit) const {
    int index = 0;
    for (Piece rest : state.output(rank)) {
      const SymbolicMemory::Sum sum = state.sum(rest.value);
      while (rest.count > 0) {
        const ChunkRange run = collective_.output_run(rank, index);
        const Piece held{rest.chunk, static_cast<int>(std::min<ChunkId>(rest.count, run.size())), rest.value};
        const Contributors wanted = wanted_at(state, rank, index);
        visit(Verdict{index, held, held.value == state.uninitialised() ? 0 : sum.contributors.count,
                      wanted.count,
                      sum.is_one_chunk && held.chunk == run.begin && sum.contributors == wanted});
        index += held.count;
        rest = {rest.chunk + held.count, rest.count - held.count, rest.value};
      }
    }
  }

  template <class Visit>
  void for_each_wrong(const SymbolicMemory& state, int rank, Visit&& visit) const {
    if (!collective_.has_output(rank)) return;
    for_each_verdict(state, rank, [&](const Verdict& verdict) {
      if (!verdict.is_right) visit(verdict);
    });
  }

 private:
  Contributors wanted_at(const SymbolicMemory& state, int rank, int index) const {
    if (collective_.has_a_source_for_each_block()) return Contributors::of(state.own_source());
    Contributors wanted;
    for (const Range ranks : collective_.sources(rank, index)) wanted += of_range_(ranks);
    return wanted;
  }

  Collective collective_;
  RangeContributors of_range_;
};

}  // namespace collc
