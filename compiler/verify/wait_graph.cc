#include "compiler/verify/wait_graph.h"

#include <algorithm>
#include <boost/iterator/counting_iterator.hpp>

namespace collc {
namespace {

std::vector<WaitOrder::Waits> waits_of_steps(const Schedule& schedule, const StepNumbers& numbers,
                                             const Matching& matching) {
  std::vector<WaitOrder::Waits> waits;
  waits.reserve(numbers.size());
  for_each_step(schedule, [&](StepId id, const Step& step) {
    const Node node = static_cast<Node>(waits.size());
    waits.push_back(
        {.lane = id.step > 0 ? node - 1 : kNoNode,
         .dependency = step.after ? numbers.node({id.rank, step.after.lane, step.after.step}) : kNoNode,
         .message = matching.sender_of[node]});
  });
  return waits;
}

}  // namespace

WaitGraph::WaitGraph(const Schedule& schedule, const StepNumbers& numbers, const Matching& matching)
    : WaitOrder(waits_of_steps(schedule, numbers, matching)),
      schedule_(schedule),
      numbers_(numbers),
      matching_(matching) {}

std::vector<Node> WaitGraph::waits_for_room(int slots) const {
  std::vector<Node> waits;
  for (const Range connection : matching_.connections) {
    for (int k = connection.begin + slots; k < connection.end; ++k) {
      waits.resize(size(), kNoNode);
      waits[matching_.messages[k].send] = matching_.messages[k - slots].receive;
    }
  }
  return waits;
}

int WaitGraph::buffering() const {
  const auto too_few = [&](int slots) {
    const std::vector<Node> extra = waits_for_room(slots);
    return !extra.empty() && has_cycle_with(extra);
  };
  int enough = 1;
  while (too_few(enough)) enough *= 2;
  using Slots = boost::counting_iterator<int>;
  return *std::partition_point(Slots(enough / 2 + 1), Slots(enough), too_few);
}

}  // namespace collc
