// What the pictures of a network's load and of its trees both draw.
#pragma once

#include <array>

#include "sim/plot/arrangement.h"
#include "sim/plot/svg.h"

namespace collc {

/// A quadratic Bézier curve.
struct Arc {
  Point from;
  Point control;
  Point to;

  double length() const { return (to - from).length(); }
  Arc shortened(double pixels) const { return {from, control, to + (control - to).unit() * pixels}; }
  void add_to(Outline& outline) const;
  /// An arrowhead with its tip at `to`.
  Outline head(double size) const;
};

/// One cable, or several between the same spots that are drawn as one.
struct Strand {
  std::vector<int> links;     ///< all in one direction
  std::array<Arc, 2> halves;  ///< from the links' source and from their target, each towards the other
};

/// A fabric, arranged and scaled.
class NetworkMap {
 public:
  NetworkMap(const Fabric& fabric, Arrangement arrangement, double scale = 1);

  Point size() const { return arrangement_.size * scale_; }
  /// Cables within one spot have none.
  const std::vector<Strand>& strands() const { return strands_; }
  /// How far apart the nodes are, in pixels.
  double pitch() const { return pitch_; }
  Point place_of(int vertex) const { return arrangement_.spots[arrangement_.spot_of[vertex]].at * scale_; }
  /// Sentences that explain the arrangement, and what it leaves out.
  std::vector<std::string> notes() const;

  void draw_hosts(Svg& svg) const;
  /// Dashed, with a cross.
  void draw_failed_cables(Svg& svg) const;
  /// Nodes are round and switches square. Those that have room show their names, or else their numbers.
  void draw_vertices(Svg& svg, bool with_tooltips) const;

 private:
  void gather_strands();
  void choose_labels();
  void cross_out(Svg& svg, int a, int b, std::string_view why) const;
  Strand strand_of(std::vector<int> links, double sideways) const;
  std::array<Arc, 2> halves_between(int source, int target, double sideways) const;

  const Fabric& fabric_;
  Arrangement arrangement_;
  double scale_;
  double pitch_ = kUnlimited;
  std::vector<Strand> strands_;
  std::vector<std::string> labels_;  ///< by spot
};

}  // namespace collc
