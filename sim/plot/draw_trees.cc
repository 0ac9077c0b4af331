#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "compiler/support/text.h"
#include "sim/plot/network_map.h"
#include "sim/plot/pictures.h"
#include "sim/plot/style.h"

namespace collc {
namespace {

constexpr std::size_t kMostPanels = 12;
constexpr std::size_t kMostArrows = 1200;
constexpr std::size_t kMostIdleCables = 1200;

/// The one vertex that only sends, or in a tree that gathers, the one that only receives.
std::optional<int> root_of(const Fabric& fabric, const std::vector<int>& tree) {
  std::array<std::set<int>, 2> ends;
  for (const int link : tree) {
    ends[0].insert(fabric.source_of(link));
    ends[1].insert(fabric.target_of(link));
  }
  for (const int side : {0, 1}) {
    std::vector<int> only;
    std::ranges::set_difference(ends[side], ends[1 - side], std::back_inserter(only));
    if (only.size() == 1) return only[0];
  }
  return std::nullopt;
}

class TreePanels {
 public:
  TreePanels(const Fabric& fabric, const NetworkMap& map)
      : fabric_(fabric), map_(map), way_of_(fabric.links(), -1) {
    const std::vector<Strand>& strands = map.strands();
    for (std::size_t i = 0; i < strands.size(); ++i) {
      for (const int link : strands[i].links) {
        way_of_[link] = 2 * i;
        way_of_[link ^ 1] = 2 * i + 1;
      }
      if (strands.size() > kMostIdleCables) continue;
      for (const Arc& half : strands[i].halves) half.add_to(cables_);
    }
  }

  void draw(Svg& svg, const std::vector<int>& tree, std::size_t number) const {
    const std::string_view colour = kSeriesColours[number % kSeriesColours.size()];
    map_.draw_hosts(svg);
    svg.path(cables_, {.stroke = kFaintInk, .width = 0.8});
    const std::size_t arrows = draw_arrows(svg, tree, colour);
    std::string caption = fmt::format("tree {}: {}", number, counted(std::ssize(tree), "link"));
    if (arrows > kMostArrows) caption += fmt::format(", {} drawn", with_commas(kMostArrows));
    if (const std::optional<int> root = root_of(fabric_, tree)) {
      caption += ", root " + abridged(fabric_.names[*root], 16);
      svg.circle(map_.place_of(*root), std::clamp(0.7 * map_.pitch(), 6.0, 15.0),
                 {.fill = colour, .opacity = 0.45});
    }
    // Dots that touch would only hide the tree.
    map_.draw_failed_cables(svg);
    if (map_.pitch() > 3) map_.draw_vertices(svg, false);
    svg.text({4, -10}, caption, {.colour = colour, .is_bold = true});
  }

 private:
  /// Returns how many there would be without thinning.
  std::size_t draw_arrows(Svg& svg, const std::vector<int>& tree, std::string_view colour) const {
    std::set<int> distinct;
    for (const int link : tree) distinct.insert(way_of_[link]);
    distinct.erase(-1);
    const std::vector<int> ways(distinct.begin(), distinct.end());
    const double width = std::clamp(map_.pitch() / 10, 0.5, 1.7);
    Outline lines;
    for (const std::size_t i : sample_evenly(ways.size(), kMostArrows)) {
      const Strand& strand = map_.strands()[ways[i] / 2];
      for (const Arc& half : strand.halves) half.add_to(lines);
      // With a tip at the very middle, the heads of a cable that is used both ways stay apart.
      const Arc& first_half = strand.halves[ways[i] % 2];
      svg.path(first_half.head(std::min(2 + 3.4 * width, 0.7 * first_half.length())), {.fill = colour});
    }
    svg.path(lines, {.stroke = colour, .width = width});
    return ways.size();
  }

  const Fabric& fabric_;
  const NetworkMap& map_;
  std::vector<int> way_of_;  ///< by link: twice its strand, plus 1 if it runs against it; or -1
  Outline cables_;
};

}  // namespace

std::string draw_trees(const Fabric& fabric, std::span<const std::vector<int>> trees,
                       std::string_view title) {
  constexpr double kWidth = 1440;
  constexpr Point kGap{24, 40};
  constexpr double kCaptionWidth = 300;
  const std::size_t panels = std::min(trees.size(), kMostPanels);
  Arrangement arrangement = arrange(fabric);
  const std::size_t columns = std::clamp<std::size_t>(panels, 1,
                                                      arrangement.size.x > 2 * arrangement.size.y ? 2
                                                      : arrangement.size.x > 500                  ? 3
                                                                                                  : 4);
  const double scale = std::min(1.0, kWidth / columns / std::max(arrangement.size.x, arrangement.size.y));
  const NetworkMap map(fabric, std::move(arrangement), scale);

  std::vector<std::string> notes = map.notes();
  notes.insert(notes.begin(), panels < trees.size() ? fmt::format("The first {} of {}.", panels,
                                                                  counted(std::ssize(trees), "tree"))
                                                    : counted(panels, "tree") + ".");
  Svg svg;
  const Point heading = draw_heading(svg, title, notes);
  const Point cell = Point{std::max(map.size().x, kCaptionWidth), map.size().y} + kGap;
  const TreePanels painter(fabric, map);
  for (std::size_t i = 0; i < panels; ++i) {
    const std::size_t row = i / columns;
    svg.begin_moved({kPictureMargin + cell.x * (i % columns), heading.y + 34 + cell.y * row});
    painter.draw(svg, trees[i], i);
    svg.end_group();
  }
  const std::size_t rows = (panels + columns - 1) / columns;
  return svg.finish({std::max(heading.x, kPictureMargin + cell.x * columns), heading.y + 10 + cell.y * rows});
}

}  // namespace collc
