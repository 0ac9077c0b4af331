#include <fmt/core.h>

#include "compiler/export/chart.h"
#include "compiler/export/graphviz.h"
#include "compiler/verify/checks.h"

namespace collc {
namespace {

class ScheduleChart : public Chart {
 public:
  explicit ScheduleChart(const Schedule& schedule)
      : schedule_(schedule),
        numbers_(schedule),
        matching_(match_messages(schedule, numbers_, log_)),
        graph_(schedule, numbers_, matching_) {}

  int size() const override { return numbers_.size(); }
  StepId id_of(Node node) const override { return numbers_.id(node); }
  Node node_of(StepId id) const override { return numbers_.node(id); }
  int column_of(Node node) const override { return graph_.depth(node); }

  std::vector<std::pair<Node, Wait>> waits_of(Node node) const override {
    const auto& [lane, dependency, message] = graph_.waits(node);
    std::vector<std::pair<Node, Wait>> waits{
        {lane, Wait::lane}, {dependency, Wait::dependency}, {message, Wait::message}};
    std::erase_if(waits, [](const auto& wait) { return wait.first == kNoNode; });
    return waits;
  }

  Box box_of(Node node) const override {
    const Step& step = numbers_.step(node);
    const StepTraits& does = step.traits();
    const std::string source =
        step.source_line > 0 ? fmt::format(" ({})", to_string(FileLine{schedule_.source, step.source_line}))
                             : "";
    return {fmt::format("{}: {}", step.id, does.name),
            step.type == StepType::nop ? "" : name_of(does.writes_dst ? step.dst : step.src, step.count),
            effect_of(schedule_, id_of(node)) + source,
            does.reduces()                ? Work::reduction
            : does.sends || does.receives ? Work::transfer
                                          : Work::other};
  }

  std::string label_of_row(StepId id) const override {
    const Lane& lane = schedule_.ranks[id.rank].lanes[id.lane];
    return fmt::format("rank {}  tb {}{}", id.rank, lane.id,
                       lane.channel > 0 ? fmt::format("  ch {}", lane.channel) : "");
  }

  std::string name() const override {
    return schedule_.place.file != schedule_.source ? schedule_.place.file : schedule_.name;
  }

  std::string_view legend() const override {
    return R"(\nblue arrows are messages, dashed ones dependencies; a row is a lane (tb))"
           R"(\ns: send, r: receive, rr: receive and reduce (orange), c: copy to the buffer)"
           R"(\ni[], o[], s[]: chunks of input, output and scratch\n )";
  }

  std::string_view remedy() const override {
    return ", follow one chunk with --chunk 0, or compile for fewer ranks";
  }

 private:
  const Schedule& schedule_;
  FindingLog log_;
  StepNumbers numbers_;
  Matching matching_;
  WaitGraph graph_;
};

}  // namespace

std::string draw_steps(const Schedule& schedule, const Report& report, const std::vector<int>& ranks) {
  return draw_chart(ScheduleChart(schedule), report, ranks);
}

}  // namespace collc
