#pragma once

#include <string>
#include <vector>

#include "runtime/transport/bootstrap.h"

namespace collc {

/// Which ranks run where.
struct Hosts {
  /// The ranks of each host, in order of their first. A host is what can share memory.
  std::vector<std::vector<int>> nodes;
  std::vector<int> node_of;        ///< by rank
  std::vector<std::string> names;  ///< by node
  /// This machine has more of our ranks than they have processors,
  /// so spinning only keeps a peer from running.
  bool oversubscribed = false;
  /// That is so on some machine. Unlike the above, it is the same on all ranks.
  bool any_oversubscribed = false;

  /// Collective.
  static Hosts discover(Bootstrap& bootstrap);

  const std::vector<int>& neighbours(int rank) const { return nodes[node_of[rank]]; }
  /// Of the rank among those of its host.
  int position(int rank) const;
  /// On any one host.
  int most_ranks() const;
};

}  // namespace collc
