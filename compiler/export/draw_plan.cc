#include <fmt/core.h>

#include <set>

#include "compiler/export/chart.h"
#include "compiler/export/graphviz.h"
#include "compiler/mscclpp/events.h"

namespace collc {
namespace {

/// One launch, with one round of each pipeline.
class PlanChart : public Chart {
 public:
  explicit PlanChart(const mscclpp::ExecutionPlan& plan) : plan_(plan) {
    for_each_operation(plan, [&](StepId id, const mscclpp::Operation&) { ids_.push_back(id); });
    columns_.resize(ids_.size());
    awaited_.resize(ids_.size());
    follow(unroll(plan, mscclpp::scales_to_verify(plan)[0], 1));
    for (Node node = 1; node < std::ssize(ids_); ++node) {
      if (ids_[node].step > 0) columns_[node] = std::max(columns_[node], columns_[node - 1] + 1);
    }
  }

  int size() const override { return static_cast<int>(ids_.size()); }
  StepId id_of(Node node) const override { return ids_[node]; }
  Node node_of(StepId id) const override { return position_of(id); }
  int column_of(Node node) const override { return columns_[node]; }

  std::vector<std::pair<Node, Wait>> waits_of(Node node) const override {
    std::vector<std::pair<Node, Wait>> waits;
    if (ids_[node].step > 0) waits.emplace_back(node - 1, Wait::lane);
    for (const Node awaited : awaited_[node])
      waits.emplace_back(awaited, ids_[awaited].rank == ids_[node].rank ? Wait::dependency : Wait::message);
    return waits;
  }

  Box box_of(Node node) const override {
    const mscclpp::Operation& op = plan_.at(ids_[node]);
    const bool reduces = op.traits().data == mscclpp::OpTraits::Data::sum &&
                         (op.sources.size() > 1 || op.code == mscclpp::OpCode::glres);
    const std::string_view name = op.traits().name;
    return {fmt::format("{}: {}", ids_[node].step, name.substr(name.starts_with("sem_") ? 4 : 0)),
            op.moves_data() ? name_of(ChunkRef{op.destinations[0].buffer, op.destinations[0].index},
                                      op.destinations[0].size)
                            : "",
            effect_of(plan_, ids_[node]),
            reduces           ? Work::reduction
            : op.moves_data() ? Work::transfer
                              : Work::other};
  }

  std::string label_of_row(StepId id) const override {
    return fmt::format("GPU {}  tb {}", id.rank, id.lane);
  }
  std::string name() const override { return plan_.file; }
  std::string_view legend() const override {
    return R"(\nblue arrows are signals and packets between GPUs, dashed ones waits within a GPU; a row is a thread block (tb))"
           R"(\nan operation that moves data shows its first destination, and is orange if it adds\n )";
  }
  std::string_view remedy() const override { return ""; }

 private:
  Node position_of(StepId id) const {
    return static_cast<Node>(std::ranges::lower_bound(ids_, id) - ids_.begin());
  }

  void follow(const mscclpp::Events& events) {
    const WaitOrder order(events.in_order);
    std::vector<int> columns(events.size());
    for (const Node node : order.order()) {
      const mscclpp::Event& event = events[node];
      const bool is_shown =
          event.has_operation() && event.round <= 0 && event.kind != mscclpp::Event::Kind::tally;
      for (const Node awaited : order.waits(node).all()) {
        if (awaited != kNoNode)
          columns[node] = std::max(columns[node],
                                   columns[awaited] + (is_shown && events[awaited].op != event.op ? 1 : 0));
      }
      if (!is_shown) continue;
      columns_[position_of(event.op)] = columns[node];
      const Node awaited = order.waits(node).message;
      if (awaited != kNoNode && events[awaited].op != event.op && event.kind != mscclpp::Event::Kind::request)
        awaited_[position_of(event.op)].insert(position_of(events[awaited].op));
    }
  }

  const mscclpp::ExecutionPlan& plan_;
  std::vector<StepId> ids_;
  std::vector<int> columns_;
  std::vector<std::set<Node>> awaited_;
};

}  // namespace

std::string draw_plan(const mscclpp::ExecutionPlan& plan, const Report& report,
                      const std::vector<int>& ranks) {
  return draw_chart(PlanChart(plan), report, ranks);
}

}  // namespace collc
