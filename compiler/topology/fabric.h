// A network laid out as a graph, whatever its topology.
#pragma once

#include <string>
#include <vector>

#include "compiler/topology/network.h"

namespace collc {

/// Nodes hold ranks, and switches only pass messages on.
struct Fabric {
  /// It has a one-way link in each direction: number 2i goes from `a` to `b`, and 2i + 1 back.
  struct Cable {
    int a;
    int b;
    double latency;
    double bandwidth;
  };

  std::vector<std::string> names;  ///< of the vertices: the nodes, then the switches
  int nodes = 0;
  std::vector<Cable> cables{};
  std::vector<int> host_of{};  ///< by node; hosts are numbered densely, in the order of their first nodes
  std::vector<int> grid{};     ///< of a torus or mesh; the first coordinate changes fastest
  std::vector<Cable> failed_cables{};    ///< only pictures show them
  std::vector<int> reducing_switches{};  ///< they can also multicast

  int vertices() const { return static_cast<int>(names.size()); }
  int links() const { return 2 * static_cast<int>(cables.size()); }
  int source_of(int link) const { return link % 2 == 0 ? cables[link / 2].a : cables[link / 2].b; }
  int target_of(int link) const { return source_of(link ^ 1); }
};

}  // namespace collc
