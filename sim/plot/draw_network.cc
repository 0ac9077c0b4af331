#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <set>

#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "sim/plot/network_map.h"
#include "sim/plot/pictures.h"
#include "sim/plot/style.h"

namespace collc {
namespace {

constexpr std::string_view kIdleColour = "#d0d7de";
/// By tenths of the time. They grow darker, so they keep their order in grey, and for the colour-blind.
constexpr std::array<std::string_view, 10> kLoadColours{"#f6dd6b", "#f8c653", "#f9ad41", "#f7923a",
                                                        "#ef7538", "#e1573b", "#cb3b44", "#ad254d",
                                                        "#861853", "#571050"};

std::string_view load_colour(const LinkUse& use) {
  if (!(use.busy > 0) && !(use.bytes > 0)) return kIdleColour;
  return kLoadColours[use.busy > 0 ? static_cast<int>(std::min(use.busy * 10, 9.0)) : 0];
}

/// A fabric's bandwidths, in as many classes as a legend can hold.
class BandwidthClasses {
 public:
  explicit BandwidthClasses(const Fabric& fabric) {
    constexpr std::size_t kMostClasses = 6;
    std::set<double> distinct;
    for (const Fabric::Cable& cable : fabric.cables) distinct.insert(cable.bandwidth);
    const std::vector<double> all(distinct.begin(), distinct.end());
    const std::size_t classes = std::min(all.size(), kMostClasses);
    for (std::size_t i = 0; i < classes; ++i) {
      lows_.push_back(all[i * all.size() / classes]);
      highs_.push_back(all[(i + 1) * all.size() / classes - 1]);
    }
  }

  int size() const { return lows_.size(); }
  int class_of(double bandwidth) const {
    return std::ranges::lower_bound(highs_, bandwidth) - highs_.begin();
  }
  double width(int number) const { return size() == 1 ? 2.6 : 1.6 + 1.8 * number / (size() - 1); }
  std::string label(int number) const {
    const std::string low = bandwidth_label(lows_[number]);
    return lows_[number] == highs_[number] ? low : low + " to " + bandwidth_label(highs_[number]);
  }

 private:
  std::vector<double> lows_;
  std::vector<double> highs_;
};

/// With loads, it is a weather map: each half of a cable shows the traffic that leaves its end.
class NetworkPicture {
 public:
  NetworkPicture(const Fabric& fabric, std::span<const LinkUse> uses)
      : fabric_(fabric), uses_(uses), map_(fabric, arrange(fabric)), classes_(fabric) {
    describe_fabric();
    choose_strands();
  }

  std::string draw(std::string_view title) const {
    Svg svg;
    const Point heading = draw_heading(svg, title, notes_);
    Point legend = draw_bandwidth_legend(svg, heading.y + 14);
    if (!uses_.empty()) legend = {std::max(legend.x, draw_load_legend(svg, legend.y + 12)), legend.y + 34};
    const double width = std::max({heading.x, legend.x, map_.size().x + 2 * kPictureMargin});
    svg.begin_moved({(width - map_.size().x) / 2, legend.y});
    map_.draw_hosts(svg);
    for (const Strand* strand : shown_) draw_strand(svg, *strand);
    map_.draw_failed_cables(svg);
    map_.draw_vertices(svg, true);
    svg.end_group();
    return svg.finish({width, legend.y + map_.size().y + 8});
  }

 private:
  void describe_fabric() {
    const int switches = fabric_.vertices() - fabric_.nodes;
    notes_ = {fmt::format("{}, {} switch{} and {}.", counted(fabric_.nodes, "node"), with_commas(switches),
                          switches == 1 ? "" : "es", counted(std::ssize(fabric_.cables), "cable"))};
    if (!uses_.empty()) {
      notes_[0] += " Each half of a cable shows the traffic that leaves its end.";
      const auto busiest = std::ranges::max_element(uses_, {}, &LinkUse::busy);
      if (busiest->busy > 0)
        notes_.push_back(fmt::format("The busiest is {}.", describe_link(busiest - uses_.begin())));
    }
    std::ranges::move(map_.notes(), std::back_inserter(notes_));
    if (std::ranges::any_of(map_.strands(), [](const Strand& strand) { return strand.links.size() > 1; }))
      notes_.push_back(fmt::format("Where a line stands for several cables, it shows the {}.",
                                   uses_.empty() ? "slowest" : "busiest"));
  }

  /// The most telling come last, to lie on top. If there are too many, those stay, with a sample of the rest.
  void choose_strands() {
    constexpr std::size_t kMostStrands = 6400;
    constexpr std::size_t kKept = 1000;
    std::vector<std::pair<double, const Strand*>> ranked;
    for (const Strand& strand : map_.strands())
      ranked.emplace_back(std::max(weight(foremost(strand, 0)), weight(foremost(strand, 1))), &strand);
    // Shuffled, so that among equals no side of the picture is preferred.
    if (ranked.size() > kMostStrands) std::shuffle(ranked.begin(), ranked.end(), std::mt19937());
    std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
    const std::size_t rest = ranked.size() - std::min(ranked.size(), kKept);
    for (const std::size_t i : sample_evenly(rest, kMostStrands - kKept)) shown_.push_back(ranked[i].second);
    for (std::size_t i = rest; i < ranked.size(); ++i) shown_.push_back(ranked[i].second);
    if (shown_.size() == ranked.size()) return;
    notes_.push_back(fmt::format("{} of {} are drawn: the {} {}, and a sample of the rest.",
                                 with_commas(std::ssize(shown_)), counted(std::ssize(ranked), "line"),
                                 with_commas(kKept), uses_.empty() ? "slowest" : "busiest"));
  }

  double weight(int link) const {
    return uses_.empty() ? -fabric_.cables[link / 2].bandwidth : uses_[link].busy;
  }

  /// The link that speaks for a strand in one direction.
  int foremost(const Strand& strand, int direction) const {
    return std::ranges::max(strand.links, {}, [&](int link) { return weight(link ^ direction); }) ^ direction;
  }

  std::string describe_link(int link) const {
    const Fabric::Cable& cable = fabric_.cables[link / 2];
    const std::string from = abridged(fabric_.names[fabric_.source_of(link)], 40);
    const std::string to = abridged(fabric_.names[fabric_.target_of(link)], 40);
    const std::string bandwidth = bandwidth_label(cable.bandwidth);
    if (uses_.empty()) return fmt::format("{} ↔ {}: {}, {}", from, to, bandwidth, format_time(cable.latency));
    return fmt::format("{} → {}: {} at {}, {:.0f}% of the time", from, to, format_size(uses_[link].bytes),
                       bandwidth, 100 * uses_[link].busy);
  }

  /// Crowded pictures get finer lines.
  double fineness() const {
    return std::clamp(std::min(map_.pitch() / 18, 30 / std::sqrt(shown_.size() + 1.0) + 0.2), 0.3, 1.0);
  }

  void draw_strand(Svg& svg, const Strand& strand) const {
    for (const int direction : {0, 1}) {
      const int link = foremost(strand, direction);
      const int bandwidth = classes_.class_of(fabric_.cables[link / 2].bandwidth);
      const double width = classes_.width(bandwidth) * fineness();
      const std::string_view colour = uses_.empty() ? kSeriesColours[bandwidth] : load_colour(uses_[link]);
      const std::size_t cables = strand.links.size();
      svg.begin_tooltip(describe_link(link) +
                        (cables > 1 ? fmt::format(" (one of {} cables)", with_commas(cables)) : ""));
      Arc half = strand.halves[direction];
      if (const double head = 3.5 + 1.6 * width;
          !uses_.empty() && half.length() > 3 * head && map_.pitch() > 12) {
        svg.path(half.head(head), {.fill = colour});
        half = half.shortened(0.8 * head);
      }
      Outline line;
      half.add_to(line);
      svg.path(line, {.stroke = colour, .width = width});
      svg.end_group();
    }
  }

  /// Returns its bottom right corner.
  Point draw_bandwidth_legend(Svg& svg, double y) const {
    double x = kPictureMargin;
    for (int number = 0; number < classes_.size(); ++number) {
      const std::string_view colour = uses_.empty() ? kSeriesColours[number] : kMutedInk;
      svg.line({x, y}, {x + 26, y}, {.stroke = colour, .width = classes_.width(number) * fineness()});
      svg.text({x + 32, y}, classes_.label(number));
      x += text_width(classes_.label(number)) + 52;
    }
    return {x, y + 10};
  }

  /// Returns its right edge.
  static double draw_load_legend(Svg& svg, double y) {
    constexpr Point kSwatch{26, 10};
    svg.box({kPictureMargin, y - 5}, kSwatch, {.fill = kIdleColour});
    svg.text({kPictureMargin + 32, y}, "idle");
    double x = kPictureMargin + 140;
    svg.text({x - 6, y}, "busy 0%", {.anchor = "end"});
    for (const std::string_view colour : kLoadColours) {
      svg.box({x, y - 5}, kSwatch, {.fill = colour});
      x += kSwatch.x;
    }
    svg.text({x + 6, y}, "100% of the time");
    return x + 140;
  }

  const Fabric& fabric_;
  std::span<const LinkUse> uses_;
  NetworkMap map_;
  BandwidthClasses classes_;
  std::vector<const Strand*> shown_;
  std::vector<std::string> notes_;
};

}  // namespace

std::string draw_network(const Fabric& fabric, std::span<const LinkUse> uses, std::string_view title) {
  return NetworkPicture(fabric, uses).draw(title);
}

}  // namespace collc
