#include "sim/plot/network_map.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/support/text.h"
#include "sim/plot/style.h"

namespace collc {
namespace {

constexpr double kLabelSize = 10;
constexpr double kLabelPadding = 6;
constexpr std::size_t kMostParallel = 6;

std::string_view final_digits(std::string_view name) {
  return name.substr(name.find_last_not_of("0123456789") + 1);
}

/// For vertices that stand side by side: their names, or else the numbers that these end in, or else as much
/// of the names as fits. Empty if none of these tells them apart.
std::vector<std::string> labels_within(double room, const std::vector<std::string_view>& names) {
  const auto most = static_cast<std::size_t>(
      std::clamp((room - kLabelPadding - 1) / text_width("0", kLabelSize), 0.0, 24.0));
  const std::array<std::function<std::string(std::string_view)>, 3> spellings{
      [](std::string_view name) { return abridged(name, 24); },
      [](std::string_view name) { return std::string(final_digits(name)); },
      [&](std::string_view name) { return most < 4 ? "" : abridged(name, most - 1); }};
  for (const auto& spell : spellings) {
    std::vector<std::string> labels(names.size());
    std::ranges::transform(names, labels.begin(), spell);
    const auto fits = [&](const std::string& label) {
      return !label.empty() && text_width(label, kLabelSize) + kLabelPadding < room;
    };
    if (std::ranges::all_of(labels, fits) && std::set(labels.begin(), labels.end()).size() == labels.size())
      return labels;
  }
  return {};
}

}  // namespace

void Arc::add_to(Outline& outline) const {
  const bool is_straight = ((from + to) * 0.5 - control).length() < 0.1;
  is_straight ? outline.move(from).line(to) : outline.move(from).curve(control, to);
}

Outline Arc::head(double size) const {
  const Point back = (control - to).unit() * size;
  return Outline().triangle(to, to + back + back.turned() * 0.45, to + back - back.turned() * 0.45);
}

NetworkMap::NetworkMap(const Fabric& fabric, Arrangement arrangement, double scale)
    : fabric_(fabric),
      arrangement_(std::move(arrangement)),
      scale_(scale),
      labels_(arrangement_.spots.size()) {
  if (fabric.nodes > 0) pitch_ = arrangement_.spots[arrangement_.spot_of[0]].room * scale;
  gather_strands();
  choose_labels();
}

void NetworkMap::gather_strands() {
  std::map<std::pair<int, int>, std::vector<int>> bundles;
  for (int link = 0; link < fabric_.links(); ++link) {
    const int from = arrangement_.spot_of[fabric_.source_of(link)];
    const int to = arrangement_.spot_of[fabric_.target_of(link)];
    if (from < to) bundles[{from, to}].push_back(link);
  }
  const double spacing = std::min(9.0, pitch_ / 6);
  for (auto& [ends, links] : bundles) {
    if (links.size() > kMostParallel || arrangement_.merges_vertices()) {
      strands_.push_back(strand_of(std::move(links), 0));
      continue;
    }
    for (std::size_t i = 0; i < links.size(); ++i)
      strands_.push_back(strand_of({links[i]}, spacing * (i - (links.size() - 1) / 2.0)));
  }
}

Strand NetworkMap::strand_of(std::vector<int> links, double sideways) const {
  const std::array<Arc, 2> halves =
      halves_between(fabric_.source_of(links[0]), fabric_.target_of(links[0]), sideways);
  return {std::move(links), halves};
}

std::array<Arc, 2> NetworkMap::halves_between(int source, int target, double sideways) const {
  const Course course = arrangement_.course(arrangement_.spot_of[source], arrangement_.spot_of[target]);
  const Point a = place_of(source);
  const Point b = place_of(target);
  const Point half = course.stub ? *course.stub * scale_ : (b - a) * 0.5;
  const Point bend = course.bend * scale_ + half.unit().turned() * sideways;
  return {{{a, a + half * 0.5 + bend, a + half + bend}, {b, b - half * 0.5 + bend, b - half + bend}}};
}

void NetworkMap::draw_failed_cables(Svg& svg) const {
  for (const Fabric::Cable& cable : fabric_.failed_cables) cross_out(svg, cable.a, cable.b, "failed");
  for (const auto& [a, b] : arrangement_.gaps) cross_out(svg, a, b, "missing");
}

void NetworkMap::cross_out(Svg& svg, int a, int b, std::string_view why) const {
  constexpr std::string_view kFailedColour = "#cf222e";
  constexpr double kArm = 4.5;
  const auto [source, target] = std::minmax(
      a, b, [&](int one, int other) { return arrangement_.spot_of[one] < arrangement_.spot_of[other]; });
  Outline dashes;
  Point middle = place_of(source);
  if (arrangement_.spot_of[source] != arrangement_.spot_of[target]) {
    // It bends aside, since a cable that works may run beside it.
    const std::array<Arc, 2> halves = halves_between(source, target, std::min(9.0, pitch_ / 6));
    for (const Arc& half : halves) half.add_to(dashes);
    middle = halves[0].to;
  }
  svg.begin_tooltip(
      fmt::format("{} ↔ {}: {}", abridged(fabric_.names[a], 40), abridged(fabric_.names[b], 40), why));
  svg.path(dashes, {.stroke = kFailedColour, .width = 1.2, .dashes = "4 3"});
  for (const Point arm : {Point{kArm, kArm}, Point{kArm, -kArm}})
    svg.line(middle - arm, middle + arm, {.stroke = kFailedColour, .width = 2.2});
  svg.end_group();
}

void NetworkMap::choose_labels() {
  if (arrangement_.merges_vertices()) return;
  const std::vector<Spot>& spots = arrangement_.spots;
  // A tier's spots are consecutive, and have the same room.
  for (auto first = spots.begin(); first != spots.end();) {
    const auto end =
        std::find_if(first, spots.end(), [&](const Spot& spot) { return spot.room != first->room; });
    std::vector<std::string_view> names;
    for (auto spot = first; spot != end; ++spot) names.emplace_back(fabric_.names[spot->first_vertex]);
    std::ranges::move(labels_within(first->room * scale_, names), labels_.begin() + (first - spots.begin()));
    first = end;
  }
}

std::vector<std::string> NetworkMap::notes() const {
  std::vector<std::string> notes = arrangement_.notes;
  if (arrangement_.merges_vertices()) {
    notes.push_back(fmt::format(
        "Thinned: a dot stands for up to {} neighbours. The cables among those are left out, as are names.",
        with_commas(std::ranges::max(arrangement_.spots, {}, &Spot::vertices).vertices)));
  } else if (std::ranges::count(labels_, "") > 0) {
    notes.emplace_back("Names that have no room are left out.");
  }
  if (!arrangement_.patches.empty()) notes.emplace_back("Each shaded patch is a host.");
  if (!fabric_.failed_cables.empty() || !arrangement_.gaps.empty())
    notes.emplace_back("A dashed line with a cross is a cable that has failed, or that a grid lacks.");
  return notes;
}

void NetworkMap::draw_hosts(Svg& svg) const {
  for (const Patch& patch : arrangement_.patches) {
    Outline outline;
    outline.move(patch.corners.back() * scale_);
    for (const Point corner : patch.corners) outline.line(corner * scale_);
    svg.begin_tooltip(fmt::format("host {}", patch.host));
    svg.path(outline, {.fill = "#eef3f8"});
    svg.end_group();
  }
}

void NetworkMap::draw_vertices(Svg& svg, bool with_tooltips) const {
  for (std::size_t i = 0; i < labels_.size(); ++i) {
    const Spot& spot = arrangement_.spots[i];
    const Point at = spot.at * scale_;
    const bool is_node = spot.first_vertex < fabric_.nodes;
    const bool is_labelled = !labels_[i].empty();
    const double room = spot.room * scale_;
    const double height =
        is_labelled ? std::min(scale_ < 1 ? 15.0 : 20.0, room - 1) : std::clamp(0.5 * room, 1.6, 10.0);
    const Point size{
        is_labelled ? std::max(height, text_width(labels_[i], kLabelSize) + kLabelPadding) : height, height};
    if (with_tooltips) {
      const std::string name = abridged(fabric_.names[spot.first_vertex], 60);
      svg.begin_tooltip(spot.vertices > 1 ? fmt::format("{} and {} more", name, spot.vertices - 1) : name);
    }
    const Paint paint =
        is_node && is_labelled ? Paint{.fill = "#ffffff", .stroke = kMutedInk} : Paint{.fill = kMutedInk};
    svg.box(at - size * 0.5, size, paint, is_node ? height / 2 : 0);
    if (is_labelled)
      svg.text(at, labels_[i],
               {.size = kLabelSize, .anchor = "middle", .colour = is_node ? Font().colour : "#ffffff"});
    if (with_tooltips) svg.end_group();
  }
}

}  // namespace collc
