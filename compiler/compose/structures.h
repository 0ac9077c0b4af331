// The ways to put phases together, by the collectives that they serve.
#pragma once

#include "compiler/compose/hierarchy.h"
#include "compiler/compose/part_builder.h"

namespace collc {

struct Composition {
  const Recipe& recipe;
  const PartOptions& options;
  GroupFlows& flows;
  PartBounds bounds{};
};

/// Groups have from this many ranks to `kLargestGroup`, unless there are fewer.
inline constexpr int kLeastGroup = kLargestGroup / 2;

/// What a group runs in a phase that is one of these collectives: a reduce, a broadcast, a reduce-scatter and
/// so on. If it has only one rail, the first two stand in for the next two.
std::string algorithm_at(const Recipe& recipe, const Hierarchy& hierarchy, int level, CollectiveKind phase);

/// Each structure fills in the bounds, but for the hash.
PartBuilder compose_rooted(Composition& composition);
PartBuilder compose_allreduce(Composition& composition);
PartBuilder compose_blocks(Composition& composition);
PartBuilder compose_scan(Composition& composition);

/// Calls `visit(index, begin, end)` for the one or two groups of a chain that have this position.
template <class Visit>
void for_each_chain_group(int length, int position, Visit visit) {
  constexpr int kStep = kLargestGroup - 1;
  for (int group = std::max(position - 1, 0) / kStep; group <= position / kStep; ++group)
    visit(group, group * kStep, std::min(group * kStep + kLargestGroup, length));
}

/// The blocks of these ranks, from block `first` on.
inline void append_blocks(const std::vector<Range>& ranks, ChunkId first, std::vector<ChunkRange>& chunks) {
  for (const Range range : ranks) append(chunks, {first + range.begin, first + range.end});
}

}  // namespace collc
