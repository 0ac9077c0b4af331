// Tests each access to a chunk against the chunk's last write and the reads since.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "compiler/verify/access_history.h"
#include "compiler/verify/checks.h"
#include "compiler/verify/happens_before.h"
#include "compiler/verify/rank_memory.h"

namespace collc {
namespace {

/// Showing that no chain exists is the costly case, so counting stops here.
constexpr int kMostRaces = 100;

class RaceCheck {
 public:
  RaceCheck(const WaitGraph& graph, Placement placement, FindingLog& log)
      : graph_(graph),
        numbers_(graph.numbers()),
        schedule_(graph.schedule()),
        collective_(schedule_.collective()),
        placement_(placement),
        log_(log),
        order_(graph, numbers_.lanes(), numbers_.lane_count()) {}

  void run() {
    Node first = 0;
    for (int rank = 0; rank < schedule_.rank_count() && races_ < kMostRaces; ++rank) {
      const std::vector<Lane>& lanes = schedule_.ranks[rank].lanes;
      std::size_t steps = 0;
      for (const Lane& lane : lanes) steps += lane.steps.size();
      if (lanes.size() > 1) check_rank(rank, first, steps);
      first += static_cast<Node>(steps);
    }
    if (races_ >= kMostRaces) log_.mark_incomplete();
  }

 private:
  void check_rank(int rank, Node first, std::size_t steps) {
    const RankMemory memory(schedule_, collective_, rank, placement_);
    const Partition<int> partition = memory.partition_for(schedule_.ranks[rank]);
    AccessHistory history(partition.size());
    order_.forget_lanes();
    std::vector<Node> nodes(steps);
    std::iota(nodes.begin(), nodes.end(), first);
    std::ranges::stable_sort(nodes, {}, [&](Node node) { return graph_.depth(node); });
    for (const Node node : nodes) {
      const Step& step = numbers_.step(node);
      if (memory.is_idle(step)) continue;
      rivals_.clear();
      const Range source =
          step.traits().reads_src ? partition.cells_of(memory.cells(step.src, step.count)) : Range{};
      const Range destination =
          step.traits().writes_dst ? partition.cells_of(memory.cells(step.dst, step.count)) : Range{};
      effort_.spend(std::max(source.size(), destination.size()));
      history.read(node, source, rivals_);
      history.write(node, destination, rivals_);
      order_.remove_ordered(rivals_, node);
      if (rivals_.empty()) continue;
      report(memory, rivals_[0], node);
      if (++races_ == kMostRaces) return;
    }
  }

  struct Conflict {
    ChunkRef chunk;  ///< as the later step names it
    bool earlier_writes;
    bool later_writes;
  };

  static Conflict find_conflict(const RankMemory& memory, const Step& earlier, const Step& later) {
    for (const auto& [earlier_writes, later_writes] : {std::pair{true, true}, {true, false}, {false, true}}) {
      if (!(earlier_writes ? earlier.traits().writes_dst : earlier.traits().reads_src)) continue;
      if (!(later_writes ? later.traits().writes_dst : later.traits().reads_src)) continue;
      const ChunkRef operand = later_writes ? later.dst : later.src;
      const int a = memory.cell(earlier_writes ? earlier.dst : earlier.src);
      const int b = memory.cell(operand);
      if (std::max(a, b) < std::min(a + earlier.count, b + later.count)) {
        return {operand + (std::max(a, b) - b), earlier_writes, later_writes};
      }
    }
    throw std::logic_error("racing steps share no chunk");
  }

  /// Whether only `writer` can fill the chunk, so that a reader must be meant to come after it.
  bool reads_nothing_without(const RankMemory& memory, ChunkRef chunk, Node writer) const {
    const int cell = memory.cell(chunk);
    if (memory.is_input(cell)) return false;
    const auto fills = [&](const Step& step) {
      const int distance = cell - memory.cell(step.dst);
      return &step != &numbers_.step(writer) && step.traits().writes_dst && distance >= 0 &&
             distance < step.count;
    };
    return std::ranges::none_of(schedule_.ranks[numbers_.rank(writer)].lanes,
                                [&](const Lane& lane) { return std::ranges::any_of(lane.steps, fills); });
  }

  std::string advice(StepId first, StepId second) const {
    const Step& waiter = schedule_.at(second);
    return fmt::format(R"(to order them as listed, {} depid="{}" deps="{}"{})",
                       waiter.after ? "put before the second a nop with" : "give the second",
                       schedule_.ranks[first.rank].lanes[first.lane].id, schedule_.at(first).id,
                       schedule_.at(first).awaited ? "" : R"(, and the first hasdep="1")");
  }

  void report(const RankMemory& memory, Node earlier, Node later) {
    const Step& a = numbers_.step(earlier);
    const Step& b = numbers_.step(later);
    const std::string fault = fmt::format("race {} {}", std::min(a.traits().name, b.traits().name),
                                          std::max(a.traits().name, b.traits().name));
    log_.fold(fault, numbers_.rank(later), [&] {
      const Conflict conflict = find_conflict(memory, a, b);
      StepId first = numbers_.id(earlier);
      StepId second = numbers_.id(later);
      if (!conflict.earlier_writes && reads_nothing_without(memory, conflict.chunk, later))
        std::swap(first, second);
      const std::string message =
          fmt::format("race on {} of rank {}{}: {}, and nothing orders them{}{}\n  {}",
                      name_of(conflict.chunk), first.rank, placement_suffix(schedule_, placement_),
                      conflict.earlier_writes && conflict.later_writes ? "two steps write it"
                                                                       : "one step writes it, one reads it",
                      step_line(schedule_, first), step_line(schedule_, second), advice(first, second));
      return Finding{
          .kind = "race", .message = message, .place = place_of(schedule_, second), .steps = {first, second}};
    });
  }

  const WaitGraph& graph_;
  const StepNumbers& numbers_;
  const Schedule& schedule_;
  Collective collective_;
  Placement placement_;
  FindingLog& log_;
  HappensBefore order_;
  Effort effort_;
  int races_ = 0;
  std::vector<Node> rivals_;
};

}  // namespace

void check_races(const WaitGraph& graph, Placement placement, FindingLog& log) {
  RaceCheck(graph, placement, log).run();
}

}  // namespace collc
