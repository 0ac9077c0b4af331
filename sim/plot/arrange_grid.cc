#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numbers>
#include <numeric>
#include <set>

#include "sim/plot/arrangement.h"

namespace collc {
namespace {

/// The points of a torus or mesh. The first coordinate changes fastest.
struct Lattice {
  struct Hop {
    int dimension;
    int direction;  ///< 1 or -1
    bool wraps;
  };

  std::vector<int> lengths;

  int points() const { return std::accumulate(lengths.begin(), lengths.end(), 1, std::multiplies()); }

  /// None, unless the two are neighbours.
  std::optional<Hop> hop(int from, int to) const {
    std::optional<Hop> found;
    for (int dimension = 0; dimension < std::ssize(lengths); ++dimension) {
      const int length = lengths[dimension];
      const int change = to % length - from % length;
      from /= length;
      to /= length;
      if (change == 0) continue;
      const bool wraps = std::abs(change) > 1;
      if (found || (wraps && std::abs(change) != length - 1)) return std::nullopt;
      found = {dimension, (change > 0) != wraps ? 1 : -1, wraps};
    }
    return found;
  }
};

/// Finds a grid that was given as a list of links, even if a few are missing or added. A dimension's stride
/// separates the ends of at least half as many cables as there are nodes, and its wrap those of a third at
/// most.
Lattice recognised_lattice(const Fabric& fabric) {
  if (fabric.vertices() > fabric.nodes) return {};
  std::map<int, int> cables_by_span;
  for (const Fabric::Cable& cable : fabric.cables) ++cables_by_span[std::abs(cable.a - cable.b)];
  std::erase_if(cables_by_span, [&](const auto& entry) { return entry.second < 0.4 * fabric.nodes; });
  cables_by_span[fabric.nodes] = 0;
  Lattice lattice;
  int stride = 1;
  for (const auto& [span, cables] : cables_by_span) {
    if (span <= stride || span % stride != 0 || fabric.nodes % span != 0) continue;
    lattice.lengths.push_back(span / stride);
    stride = span;
  }
  const auto fitting = std::ranges::count_if(
      fabric.cables, [&](const Fabric::Cable& cable) { return lattice.hop(cable.a, cable.b).has_value(); });
  return fitting >= 0.9 * fabric.cables.size() ? lattice : Lattice{};
}

/// Along one dimension, and round its ends, cables are missed only if most of them are there.
std::vector<std::pair<int, int>> gaps_in(const Lattice& lattice, const Fabric& fabric) {
  std::set<std::pair<int, int>> cabled;
  for (const Fabric::Cable& cable : fabric.cables) cabled.insert(std::minmax(cable.a, cable.b));
  std::vector<std::pair<int, int>> gaps;
  int stride = 1;
  for (const int length : lattice.lengths) {
    const auto add_gaps = [&](int hops) {
      std::vector<std::pair<int, int>> pairs;
      for (int node = 0; node < fabric.nodes; ++node) {
        if (node / stride % length + hops < length) pairs.emplace_back(node, node + hops * stride);
      }
      const std::size_t there = std::erase_if(pairs, [&](const auto& pair) { return cabled.contains(pair); });
      if (there > pairs.size()) gaps.insert(gaps.end(), pairs.begin(), pairs.end());
    };
    add_gaps(1);
    if (length > 2) add_gaps(length - 1);
    stride *= length;
  }
  return gaps;
}

/// Shortens the longest dimension until there are few enough points to draw.
Lattice coarsened(Lattice lattice) {
  constexpr std::size_t kMostCables = 6200;
  constexpr int kLongest = 128;
  while (lattice.points() * lattice.lengths.size() > kMostCables ||
         std::ranges::max(lattice.lengths) > kLongest) {
    int& longest = *std::max_element(lattice.lengths.rbegin(), lattice.lengths.rend());
    longest -= std::max(1, longest / 8);
  }
  return lattice;
}

int coarse_point(int point, const Lattice& fine, const Lattice& coarse) {
  std::int64_t result = 0;
  std::int64_t stride = 1;
  for (std::size_t dimension = 0; dimension < fine.lengths.size(); ++dimension) {
    const std::int64_t length = fine.lengths[dimension];
    result += point % length * coarse.lengths[dimension] / length * stride;
    point /= length;
    stride *= coarse.lengths[dimension];
  }
  return result;
}

/// The first two dimensions run across and down, and the others share the angles between.
Point direction_of(int dimension, int dimensions) {
  if (dimension < 2) return dimension == 0 ? Point{1, 0} : Point{0, 1};
  const int per_quadrant = (dimensions - 1) / 2;
  const int slant = dimension - 2;
  const int place_in_quadrant = slant / 2 + 1;
  return Point::at_angle((place_in_quadrant / (per_quadrant + 1.0) + slant % 2 - 1) * std::numbers::pi / 2);
}

/// Returns the distance between neighbours.
double place_planes(Arrangement& arrangement, const Lattice& lattice) {
  const int width = lattice.lengths[0];
  const int height = lattice.lengths[1];
  const int planes = lattice.points() / (width * height);
  const Point tile{width + 0.8, height + 0.8};
  const int for_a_square = std::min<int>(planes, std::ceil(std::sqrt(planes * tile.y / tile.x)));
  const int across = lattice.lengths.size() == 4 ? lattice.lengths[2] : for_a_square;
  const int down = (planes + across - 1) / across;
  const double pitch = std::clamp(1300 / std::max(across * tile.x, down * tile.y), 4.0, 84.0);
  for (int point = 0; point < lattice.points(); ++point) {
    const int plane = point / (width * height);
    const int plane_row = plane / across;
    const Point at{plane % across * tile.x + point % width, plane_row * tile.y + point / width % height};
    arrangement.spots.push_back({(at + Point{0.9, 0.9}) * pitch, pitch * 0.62});
  }
  arrangement.size = Point{across * tile.x, down * tile.y} * pitch;
  return pitch;
}

void place_switches_below(Arrangement& arrangement, const Fabric& fabric) {
  const std::int64_t switches = fabric.vertices() - fabric.nodes;
  const int first = arrangement.spots.size();
  const int spots = std::min<std::int64_t>(switches, 64);
  if (spots == 0) return;
  const double room = arrangement.size.x / spots;
  for (int i = 0; i < spots; ++i)
    arrangement.spots.push_back({{room * (i + 0.5), arrangement.size.y + 20}, room});
  for (std::int64_t i = 0; i < switches; ++i)
    arrangement.place(fabric.nodes + i, first + i * spots / switches);
  arrangement.size.y += 50;
}

}  // namespace

std::optional<Arrangement> arrange_grid(const Fabric& fabric) {
  Lattice fine{fabric.grid};
  if (fine.lengths.empty() || fine.points() != fabric.nodes) fine = recognised_lattice(fabric);
  std::erase(fine.lengths, 1);
  if (fine.lengths.size() < 2) return std::nullopt;
  Lattice lattice = coarsened(fine);

  Arrangement arrangement;
  arrangement.spot_of.resize(fabric.vertices());
  const double pitch = place_planes(arrangement, lattice);
  for (int node = 0; node < fabric.nodes; ++node) arrangement.place(node, coarse_point(node, fine, lattice));
  place_switches_below(arrangement, fabric);
  arrangement.gaps = gaps_in(fine, fabric);

  const auto wraps = [&](const Fabric::Cable& cable) {
    return std::max(cable.a, cable.b) < fabric.nodes &&
           fine.hop(cable.a, cable.b).value_or(Lattice::Hop{}).wraps;
  };
  std::string note = fmt::format("A grid of {}.", fmt::join(fine.lengths, " × "));
  if (std::ranges::any_of(fabric.cables, wraps)) note += " Stubs at the edges wrap round.";
  if (fine.lengths.size() > 2) note += " Each block is a plane, and slanted stubs lead to other planes.";
  arrangement.notes.push_back(note);

  std::erase(lattice.lengths, 1);  // only the last ones can have shrunk so far
  arrangement.course = [lattice, pitch, spots = arrangement.spots](int from, int to) -> Course {
    const auto hop = std::max(from, to) < lattice.points() ? lattice.hop(from, to) : std::nullopt;
    // A straight line along a row would hide the row's own cables.
    if (!hop) return {.bend = (spots[to].at - spots[from].at).unit().turned() * (0.4 * pitch)};
    if (hop->dimension < 2 && !hop->wraps) return {};
    return {.stub = direction_of(hop->dimension, lattice.lengths.size()) * (0.5 * pitch * hop->direction)};
  };
  return arrangement;
}

}  // namespace collc
