#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "sim/plot/pictures.h"
#include "sim/plot/pixel_row.h"
#include "sim/plot/style.h"

namespace collc {
namespace {

bool is_reduction(const TraceEvent& event) {
  const std::string_view type = event.type.data();
  return type.starts_with("rr") || type.starts_with("re") || type == "glres";
}

class TimelinePicture {
 public:
  TimelinePicture(const std::vector<TraceEvent>& events, int ranks) : events_(events) {
    for (const TraceEvent& event : events) end_ = std::max(end_, event.end);
    choose_rows(ranks);
    choose_steps();
    choose_messages();
  }

  std::string draw(std::string_view title) const {
    constexpr double kLeft = 92;
    Svg svg;
    const Point heading = draw_heading(svg, title, notes_);
    svg.begin_moved({kLeft, heading.y + 30});
    draw_frame(svg);
    draw_steps(svg);
    Outline lines;
    for (const auto& [send, receive] : messages_) {
      const double arrival = events_[receive].begin;
      lines.move({x(std::min(events_[send].end, arrival)), y(row_of(events_[send]))});
      lines.line({x(arrival), y(row_of(events_[receive]))});
    }
    svg.path(lines, {.stroke = kMutedInk, .width = messages_.size() > 200 ? 0.4 : 0.7});
    svg.end_group();
    return svg.finish({std::max(heading.x, kLeft + kTimePixels + 40), heading.y + 30 + height() + 32});
  }

 private:
  static constexpr int kMostRows = 128;
  static constexpr int kRanksInRun = 8;  ///< a sample has neighbours, since those exchange the most messages

  /// Each lane has a row if all fit; else each rank has one.
  void choose_rows(int ranks) {
    shown_ = sample_evenly(ranks, kMostRows);
    if (ranks > kMostRows) {
      const std::vector<std::size_t> firsts = sample_evenly(ranks - kRanksInRun + 1, kMostRows / kRanksInRun);
      for (int i = 0; i < kMostRows; ++i) shown_[i] = firsts[i / kRanksInRun] + i % kRanksInRun;
      notes_.push_back(fmt::format("{} of {} are shown, in evenly spaced runs of {}.", kMostRows,
                                   counted(ranks, "rank"), kRanksInRun));
    }
    place_of_.assign(ranks, -1);
    for (std::size_t place = 0; place < shown_.size(); ++place) place_of_[shown_[place]] = place;
    for (const TraceEvent& event : events_) {
      if (is_shown(event)) lanes_ = std::max(lanes_, event.lane + 1);
    }
    if (lanes_ > 1 && lanes_ * std::ssize(shown_) > kMostRows) {
      notes_.push_back(fmt::format("A rank's lanes, up to {}, share its row.", with_commas(lanes_)));
      lanes_ = 1;
    }
    rank_height_ = std::min(std::max(34.0, 8.0 * lanes_), 768.0 / std::max<double>(1, shown_.size()));
  }

  /// If there are many steps, only the widest keep a box and a tooltip of their own.
  void choose_steps() {
    constexpr std::size_t kMostBoxes = 4000;
    constexpr double kLeastBoxWidth = 2;
    for (const TraceEvent& event : events_) {
      if (is_shown(event) && std::string_view(event.type.data()) != "nop") boxed_.push_back(&event);
    }
    if (boxed_.size() <= kMostBoxes) return;
    const std::size_t steps = boxed_.size();
    const auto is_wide = [&](const TraceEvent* step) {
      return x(step->end) - x(step->begin) >= kLeastBoxWidth;
    };
    auto narrow = std::stable_partition(boxed_.begin(), boxed_.end(), is_wide);
    if (narrow - boxed_.begin() > static_cast<std::ptrdiff_t>(kMostBoxes)) narrow = boxed_.begin();
    merged_.assign(narrow, boxed_.end());
    boxed_.erase(narrow, boxed_.end());
    notes_.push_back(fmt::format("{} of {} are merged, pixel by pixel; paler is partly idle.",
                                 with_commas(std::ssize(merged_)), counted(steps, "step")));
  }

  void choose_messages() {
    constexpr std::size_t kMostLines = 1500;
    constexpr std::size_t kSampledLines = 150;
    messages_ = match_events(events_);
    const std::size_t all = messages_.size();
    std::erase_if(messages_, [&](const auto& message) {
      return !is_shown(events_[message.first]) || !is_shown(events_[message.second]);
    });
    if (messages_.size() > kMostLines) {
      // At even steps through this list, the sample would fall into step with the connections.
      std::vector<std::pair<std::size_t, std::size_t>> sample;
      std::sample(messages_.begin(), messages_.end(), std::back_inserter(sample), kSampledLines,
                  std::mt19937());
      messages_ = std::move(sample);
    }
    if (messages_.size() < all)
      notes_.push_back(
          fmt::format("{} of {} are drawn.", with_commas(std::ssize(messages_)), counted(all, "message")));
  }

  bool is_shown(const TraceEvent& event) const { return place_of_[event.rank] >= 0; }
  int row_of(const TraceEvent& event) const {
    return place_of_[event.rank] * lanes_ + (lanes_ > 1 ? event.lane : 0);
  }
  double height() const { return rank_height_ * static_cast<double>(shown_.size()); }
  double lane_pitch() const { return rank_height_ * 0.72 / lanes_; }
  double bar_height() const { return lane_pitch() * 0.85; }
  double x(double seconds) const { return seconds / end_ * kTimePixels; }
  double y(int row) const {
    const int place = row / lanes_;
    return rank_height_ * (place + 0.14) + lane_pitch() * (row % lanes_ + 0.5);
  }

  void draw_frame(Svg& svg) const {
    svg.box({0, -22}, {11, 11}, {.fill = kActivityColours[0]});
    svg.text({16, -16}, "send, receive or copy");
    svg.box({160, -22}, {11, 11}, {.fill = kActivityColours[1]});
    svg.text({176, -16}, "reduce");
    svg.line({240, -16}, {262, -16}, {.stroke = kMutedInk, .width = 0.7});
    svg.text({268, -16}, "message");
    const std::size_t label_step =
        shown_.size() < place_of_.size() ? kRanksInRun : std::ceil(15 / rank_height_);
    for (std::size_t place = 0; place < shown_.size(); place += label_step)
      svg.text({-8, rank_height_ * (place + 0.5)}, fmt::format("rank {}", shown_[place]), {.anchor = "end"});
    Outline rows;
    for (int row = 0; row < lanes_ * std::ssize(shown_); ++row)
      rows.move({0, y(row)}).line({kTimePixels, y(row)});
    svg.path(rows, {.stroke = "#f0f2f4", .width = bar_height()});
    const double tick = tick_for(end_);
    for (int i = 0; i * tick <= end_; ++i) {
      svg.line({x(i * tick), height()}, {x(i * tick), height() + 5}, {.stroke = kMutedInk});
      svg.text({x(i * tick), height() + 15}, i == 0 ? "0" : format_time(i * tick), {.anchor = "middle"});
    }
  }

  void draw_steps(Svg& svg) const {
    std::map<int, PixelRow> rows;
    for (const TraceEvent* step : merged_)
      rows[row_of(*step)].add(x(step->begin), x(step->end), is_reduction(*step));
    for (const auto& [row, pixels] : rows) pixels.draw(svg, y(row), bar_height());
    for (const TraceEvent* step : boxed_) {
      svg.begin_tooltip(fmt::format("tb {} step {} ({}), slice {}: {}", step->lane, step->step,
                                    step->type.data(), step->slice,
                                    format_size(static_cast<double>(step->bytes))));
      svg.box({x(step->begin), y(row_of(*step)) - bar_height() / 2},
              {std::max(1.5, x(step->end) - x(step->begin) - 0.6), bar_height()},
              {.fill = kActivityColours[is_reduction(*step)]});
      svg.end_group();
    }
  }

  const std::vector<TraceEvent>& events_;
  double end_ = 1e-9;
  std::vector<std::size_t> shown_;  ///< ranks
  std::vector<int> place_of_;       ///< by rank: its position in `shown_`, or -1
  int lanes_ = 1;                   ///< rows for each rank
  double rank_height_ = 0;
  std::vector<const TraceEvent*> boxed_;
  std::vector<const TraceEvent*> merged_;
  std::vector<std::pair<std::size_t, std::size_t>> messages_;
  std::vector<std::string> notes_;
};

}  // namespace

std::string draw_timeline(const std::vector<TraceEvent>& events, int ranks, std::string_view title) {
  return TimelinePicture(events, ranks).draw(title);
}

}  // namespace collc
