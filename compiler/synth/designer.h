// Decides how many trees or paths to pack, and from which hops.
#pragma once

#include "compiler/synth/arcs.h"
#include "compiler/synth/chunk_choice.h"
#include "compiler/synth/design.h"

namespace collc {

class Designer {
 public:
  /// The collective has one chunk a block. A design's shares divide a number that `chunks` allows.
  Designer(const Routes& routes, const Collective& collective, double block_bytes, ChunkChoice chunks = {});

  const Collective& collective() const { return collective_; }
  const Routes& routes() const { return resources_.routes(); }
  /// For the same call on another network.
  Designer on(const Routes& other) const { return {other, collective_, block_bytes_, chunks_}; }

  /// For blocks of one byte: the bound of the links, or else of the processors.
  double optimum() const { return optimum_; }

  /// With few shares and peers, but within 2% of the optimum if that can be found.
  Design near_optimal(int least_shares = 1) const;
  /// The best with at most so many shares, in which no rank lies more than `slack` hops deeper than it must.
  Design with_shares(int shares, int slack) const;
  /// One share, for the least latency. Where all ranks are roots, the trees are breadth-first.
  Design for_latency(int peers) const;

 private:
  /// The least number from `shares` on for which whole shares on each link can come near the optimum; else 0.
  int next_fitting(int shares) const;
  bool allows(int shares) const { return shares <= most_shares_ && chunks_.allows_parts(shares); }
  /// Of all blocks together, for each share, if no rank forwards for another.
  std::int64_t least_hops() const;
  double processors_optimum() const;
  Design pack(const Arcs& arcs, int shares, int slack, bool may_steer) const;
  Design pack_paths(int shares) const;
  std::vector<int> roots_for(const Arcs& arcs, int shares) const;

  Collective collective_;
  Resources resources_;
  double block_bytes_;
  ChunkChoice chunks_;
  int most_shares_;  ///< that are worth their steps at this size
  double optimum_;
};

}  // namespace collc
