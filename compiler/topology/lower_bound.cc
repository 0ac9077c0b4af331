#include "compiler/topology/lower_bound.h"

#include <algorithm>
#include <array>
#include <set>

namespace collc {
namespace {

/// Distinct blocks that the cut's ranks need from outside.
double declared_blocks_in(const Collective& collective, const Routes::Cut& cut) {
  std::set<int> needed;
  for (int rank = cut.first_rank; rank < cut.first_rank + cut.ranks; ++rank) {
    for (int index = 0; index < collective.output_size(rank); index += collective.block_chunks()) {
      const std::vector<Range> sources = collective.sources(rank, index);
      if (sources.front().begin < cut.first_rank || sources.back().end > cut.first_rank + cut.ranks) {
        needed.insert(collective.output_chunk(rank, index));
      }
    }
  }
  return static_cast<double>(needed.size());
}

/// In the busier direction.
double blocks_across(const Collective& collective, const Routes::Cut& cut) {
  const double inside = cut.ranks;
  const double outside = collective.ranks() - inside;
  const bool holds_root =
      collective.root() >= cut.first_rank && collective.root() < cut.first_rank + cut.ranks;
  switch (collective.kind()) {
    case CollectiveKind::allgather:
    case CollectiveKind::reduce_scatter:
      return std::max(inside, outside);
    case CollectiveKind::gather:
    case CollectiveKind::scatter:
      return holds_root ? outside : inside;
    case CollectiveKind::alltoall:
      return inside * outside;
    case CollectiveKind::declared:
      return declared_blocks_in(collective, cut);
    default:
      return 1;
  }
}

/// The same for an uneven call, in elements.
double elements_across(const Collective& collective, const BlockCounts& counts, const Routes::Cut& cut) {
  const auto is_inside = [&](int rank) {
    return rank >= cut.first_rank && rank < cut.first_rank + cut.ranks;
  };
  const int ranks = collective.ranks();
  std::array<double, 2> from{};  // outside and inside
  for (int rank = 0; rank < ranks; ++rank) {
    if (collective.kind() != CollectiveKind::alltoall) {
      from[is_inside(rank) ? 1 : 0] += static_cast<double>(counts.of(rank));
      continue;
    }
    for (int inner = cut.first_rank; !is_inside(rank) && is_inside(inner); ++inner) {
      from[0] += static_cast<double>(counts.of(rank * ranks + inner));
      from[1] += static_cast<double>(counts.of(inner * ranks + rank));
    }
  }
  return has_root(collective.kind()) ? from[is_inside(collective.root()) ? 0 : 1]
                                     : std::max(from[0], from[1]);
}

/// Among some pairs of ranks that must exchange data; any of them gives a bound.
double longest_latency(const Collective& collective, Routes& routes) {
  double longest = 0;
  for (int rank = 0; rank < collective.ranks(); ++rank) {
    if (collective.declaration() && collective.output_size(rank) == 0) continue;
    const int source = collective.declaration() ? collective.sources(rank, 0)[0].begin : collective.root();
    if (source != rank) longest = std::max(longest, routes.route(rank, source).latency);
  }
  return longest;
}

}  // namespace

double lower_bound(const Collective& collective, const BlockCounts& counts, std::size_t element_bytes,
                   Routes& routes) {
  const auto block_bytes = static_cast<double>(counts.of(0) * element_bytes);
  if (collective.kind() == CollectiveKind::unknown || (!counts.is_uneven() && block_bytes == 0)) return 0;
  double seconds = std::ranges::count(counts.uneven(), 0) == 0 ? longest_latency(collective, routes) : 0;
  for (const std::vector<Routes::Cut>& cuts : routes.partitions()) {
    double all_bandwidth = 0;
    for (const Routes::Cut& cut : cuts) {
      const double bytes = counts.is_uneven()
                               ? elements_across(collective, counts, cut) * static_cast<double>(element_bytes)
                               : blocks_across(collective, cut) * block_bytes;
      seconds = std::max(seconds, bytes / cut.bandwidth);
      all_bandwidth += cut.bandwidth;
    }
    // Among G groups, each element of an allreduce makes G-1 crossings to be summed, and G-1 to be spread.
    if (collective.kind() == CollectiveKind::allreduce) {
      seconds = std::max(seconds, 2 * static_cast<double>(cuts.size() - 1) * block_bytes / all_bandwidth);
    }
  }
  return seconds;
}

}  // namespace collc
