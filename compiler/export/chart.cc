// Graphviz's own layouts tangle a ring of lanes, so we place every node and arrow, and it draws them.
#include "compiler/export/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/export/box_grid.h"
#include "compiler/export/graphviz.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

// In points.
constexpr double kInch = 72;
constexpr double kColumn = 76;
constexpr double kRow = 40;
constexpr double kBetweenRanks = 16;
constexpr double kLabelWidth = 104;
constexpr BoxGrid::Point kBox{56, 27};

constexpr std::string_view kFault = "#d1242f";
constexpr std::array<std::string_view, 3> kFills{"#ffffff", "#d6e9ff", "#ffe2b8"};
constexpr std::array<std::string_view, 3> kArrows{R"(color="#8c959f", arrowhead=none)",
                                                  R"(color="#8250df", style=dashed)", R"(color="#0969dab0")"};

class ChartDrawing {
 public:
  ChartDrawing(const Chart& chart, const Report& report) : chart_(chart), report_(report) {
    for (const Finding& finding : report.findings) {
      if (finding.severity != Severity::error) continue;
      for (const StepId id : finding.steps) faulty_.insert(chart_.node_of(id));
    }
  }

  std::string draw(const std::vector<int>& ranks) {
    choose_nodes(ranks);
    std::map<int, double> columns;
    for (const Node node : shown_) columns[chart_.column_of(node)] = 0;
    for (auto& [depth, x] : columns) x = (width_ += kColumn) - kColumn / 2;

    std::string steps;
    for (const Node node : shown_) {
      const BoxGrid::Point centre =
          centres_[node] = {columns[chart_.column_of(node)], row_of(chart_.id_of(node))};
      grid_.add(centre);
      steps += draw_step(node, centre.x, centre.y);
    }
    finish_band();
    std::string edges;
    for (const Node node : shown_) edges += draw_edges(node);
    return fmt::format(
        "digraph schedule {{\n"
        "  graph [layout=nop2, outputorder=nodesfirst, splines=line, pad=0.2, fontname=Helvetica, "
        "fontsize=13, labelloc=t, label=\"{}\"];\n"
        "  node [shape=box, style=\"rounded,filled\", fixedsize=true, width={:.3f}, height={:.3f}, "
        "color=\"#8c959f\", fontname=Helvetica, fontsize=9];\n"
        "  edge [arrowsize=0.55];\n{}{}{}{}}}\n",
        title(), kBox.x / kInch, kBox.y / kInch, bands_, labels_, steps, edges + draw_races());
  }

 private:
  void choose_nodes(const std::vector<int>& ranks) {
    const std::set<int> wanted(ranks.begin(), ranks.end());
    for (Node node = 0; node < chart_.size(); ++node) {
      if (wanted.empty() || wanted.contains(chart_.id_of(node).rank)) shown_.insert(shown_.end(), node);
    }
    if (shown_.size() <= kMostDrawn) return;
    if (faulty_.empty() || faulty_.size() > kMostDrawn / 4 || !wanted.empty()) {
      throw UsageError(
          fmt::format("{} are too many to draw (the limit is {}); show some ranks with --only 0,1{}",
                      counted(std::ssize(shown_), "step"), with_commas(kMostDrawn), chart_.remedy()));
    }
    shown_ = faulty_;
    for (const Node node : faulty_) {
      for (const auto& [awaited, wait] : chart_.waits_of(node)) shown_.insert(awaited);
    }
  }

  std::string title() const {
    std::string text = dot_escaped(fmt::format("{}: {}", chart_.name(), name_of(report_.verdict)));
    if (std::ssize(shown_) < chart_.size())
      text += fmt::format(" ({} of {})", shown_.size(), counted(chart_.size(), "step"));
    if (!report_.sound())
      text +=
          "\\n" + dot_escaped(report_.findings[0].message.substr(0, report_.findings[0].message.find('\n')));
    return text + std::string(chart_.legend());
  }

  /// Steps come rank by rank and lane by lane, so rows and bands are laid as they are met.
  double row_of(StepId id) {
    if (id.rank == current_.rank && id.lane == current_.lane) return y_;
    if (id.rank != current_.rank) {
      finish_band();
      band_top_ = y_ -= kBetweenRanks;
    }
    y_ -= kRow;
    current_ = id;
    labels_ += fmt::format(
        "  lane_{}_{} [shape=plaintext, style=\"\", width={:.2f}, fontsize=10, pos=\"{:.2f},{:.2f}!\", "
        "label=\"{}\"];\n",
        id.rank, id.lane, kLabelWidth / kInch, kLabelWidth / 2, y_, chart_.label_of_row(id));
    return y_;
  }

  void finish_band() {
    if (current_.rank < 0) return;
    bands_ += fmt::format(
        "  rank_{} [label=\"\", color=\"#f0f2f4\", fillcolor=\"#f0f2f4\", width={:.2f}, height={:.2f}, "
        "pos=\"{:.2f},{:.2f}!\"];\n",
        current_.rank, width_ / kInch, (band_top_ - y_) / kInch, width_ / 2, (band_top_ + y_ - kRow) / 2);
  }

  std::string draw_step(Node node, double x, double y) const {
    const auto [heading, operand, tooltip, work] = chart_.box_of(node);
    return fmt::format(
        "  n{} [pos=\"{:.2f},{:.2f}!\", label=\"{}{}{}\", tooltip=\"{}\", fillcolor=\"{}\"{}];\n", node, x, y,
        heading, operand.empty() ? "" : "\\n", operand, dot_escaped(tooltip),
        faulty_.contains(node) ? "#ffd8d3" : kFills[static_cast<int>(work)],
        faulty_.contains(node) ? fmt::format(", color=\"{}\", penwidth=2.5", kFault) : "");
  }

  /// The attribute that takes an arrow round the boxes, unless it can go straight.
  std::string route(Node from, Node to) const {
    constexpr double kArrowhead = 5.5;
    std::vector<BoxGrid::Point> corners = grid_.detour(centres_.at(from), centres_.at(to));
    if (corners.empty()) return "";
    std::string text = fmt::format("pos=\"e,{:.1f},{:.1f}", corners.back().x, corners.back().y);
    corners.back().x -= kArrowhead;
    // A spline whose control points lie on its corners is straight between them.
    for (std::size_t i = 0; i < corners.size(); ++i) {
      for (int copies = i == 0 || i + 1 == corners.size() ? 2 : 3; copies > 0; --copies)
        text += fmt::format(" {:.1f},{:.1f}", corners[i].x, corners[i].y);
    }
    return text + "\", ";
  }

  std::string draw_edges(Node node) const {
    std::string text;
    for (const auto& [awaited, wait] : chart_.waits_of(node)) {
      if (!shown_.contains(awaited)) continue;
      const bool in_cycle =
          report_.verdict == Verdict::deadlock && faulty_.contains(node) && faulty_.contains(awaited);
      text += fmt::format("  n{} -> n{} [{}{}];\n", awaited, node, route(awaited, node),
                          in_cycle ? fmt::format("color=\"{}\", penwidth=2.5", kFault)
                                   : std::string(kArrows[static_cast<int>(wait)]));
    }
    return text;
  }

  std::string draw_races() const {
    std::string text;
    for (const Finding& finding : report_.findings) {
      if (finding.kind != "race" || finding.steps.size() < 2) continue;
      const Node first = chart_.node_of(finding.steps[0]);
      const Node second = chart_.node_of(finding.steps[1]);
      if (!shown_.contains(first) || !shown_.contains(second)) continue;
      text += fmt::format("  n{} -> n{} [{}color=\"{}\", penwidth=2.5, style=dotted, dir=both];\n", first,
                          second, route(first, second), kFault);
    }
    return text;
  }

  const Chart& chart_;
  const Report& report_;
  std::set<Node> faulty_;
  std::set<Node> shown_;
  std::map<Node, BoxGrid::Point> centres_;
  BoxGrid grid_{kBox, {kColumn, kRow}};
  double width_ = kLabelWidth;
  StepId current_{-1, -1, 0};
  double y_ = 0;
  double band_top_ = 0;
  std::string bands_;
  std::string labels_;
};

}  // namespace

std::string draw_chart(const Chart& chart, const Report& report, const std::vector<int>& ranks) {
  return ChartDrawing(chart, report).draw(ranks);
}

}  // namespace collc
