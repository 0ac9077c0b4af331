// Where a network's vertices and cables lie in a picture.
#pragma once

#include <functional>
#include <optional>

#include "compiler/topology/fabric.h"
#include "sim/plot/point.h"

namespace collc {

/// The place of one vertex, or in a large network, of several neighbours of a kind.
struct Spot {
  Point at;
  double room;  ///< the distance to the next spot
  int first_vertex = -1;
  int vertices = 0;
};

/// The way of a cable between two spots.
struct Course {
  Point bend{};  ///< of its middle, away from the straight line
  /// If the whole would cross too much, it only leaves the first spot so far, and enters the second likewise.
  std::optional<Point> stub{};
};

/// Shades a host.
struct Patch {
  std::vector<Point> corners;
  int host;
};

struct Arrangement {
  Point size;
  std::vector<Spot> spots;
  std::vector<int> spot_of;  ///< by vertex
  std::function<Course(int from_spot, int to_spot)> course;
  std::vector<Patch> patches;
  std::vector<std::pair<int, int>> gaps;  ///< neighbours in a grid that have no cable
  std::vector<std::string> notes;

  void place(int vertex, int spot) {
    spot_of[vertex] = spot;
    if (spots[spot].vertices++ == 0) spots[spot].first_vertex = vertex;
  }
  bool merges_vertices() const { return spots.size() < spot_of.size(); }
};

/// As planes, if the fabric is a torus or mesh of two or more dimensions: by its `grid`, or by its cables.
std::optional<Arrangement> arrange_grid(const Fabric& fabric);

/// Switches by their distance from the nodes, in rows or in rings. This suits any fabric.
Arrangement arrange_tiers(const Fabric& fabric);

/// A failed cable moves nothing.
inline Arrangement arrange(Fabric fabric) {
  fabric.cables.insert(fabric.cables.end(), fabric.failed_cables.begin(), fabric.failed_cables.end());
  std::optional<Arrangement> grid = arrange_grid(fabric);
  return grid ? std::move(*grid) : arrange_tiers(fabric);
}

}  // namespace collc
