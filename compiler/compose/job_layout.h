#pragma once

#include <cstdint>

#include "compiler/schedule/grouping.h"

namespace collc {

/// Where the ranks of a communicator run. All of them know this alike.
struct JobLayout {
  Grouping nodes;  ///< the ranks of each host, in order of their first
  /// Whether some machine has more ranks than processors, so that they take turns.
  bool is_oversubscribed = false;
  /// Ranks that share a cache, and ranks that share a socket, as far as that divides some host.
  std::vector<Grouping> within_hosts{};
  /// Whether a message takes so long to reach another host that a round costs more than a message to each
  /// rank.
  bool is_far = false;
  std::vector<std::uint64_t> host_names{};  ///< as `hash_of_host_name`, by host; empty if they are not known

  int ranks() const {
    std::size_t count = 0;
    for (const std::vector<int>& node : nodes) count += node.size();
    return static_cast<int>(count);
  }
  int hosts() const { return static_cast<int>(nodes.size()); }
};

}  // namespace collc
