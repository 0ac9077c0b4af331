#include "compiler/topology/lower_bound.h"

#include <algorithm>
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

double lower_bound(const Collective& collective, double block_bytes, Routes& routes) {
  if (collective.kind() == CollectiveKind::unknown || block_bytes == 0) return 0;
  double seconds = longest_latency(collective, routes);
  for (const std::vector<Routes::Cut>& cuts : routes.partitions()) {
    double all_bandwidth = 0;
    for (const Routes::Cut& cut : cuts) {
      seconds = std::max(seconds, blocks_across(collective, cut) * block_bytes / cut.bandwidth);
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
