#include "compiler/mscclpp/events.h"

#include <fmt/core.h>

namespace collc::mscclpp {

Node Events::add(const Event& event, int lane, WaitOrder::Waits by_its_thread,
                 WaitOrder::Waits in_its_order) {
  if (size() == limits::kEvents || std::ssize(accesses) > 2 * limits::kCells)
    throw MalformedError({plan.file}, fmt::format("its launches come to more than the limit of {}",
                                                  counted(limits::kEvents, "event")));
  all.push_back(event);
  lanes.push_back(lane);
  by_thread.push_back(by_its_thread);
  in_order.push_back(in_its_order);
  return size() - 1;
}

Node Events::add_tallies(std::span<const Node> nodes) {
  const Node first = size();
  const int lane = add_lane();
  for (const Node node : nodes) {
    const WaitOrder::Waits waits{size() > first ? size() - 1 : kNoNode, node};
    add({Event::Kind::tally, all[node].launch, all[node].round, all[node].op}, lane, waits, waits);
  }
  return first;
}

std::string Events::name_of(Node node) const {
  const Event& event = all[node];
  if (!event.has_operation()) return fmt::format("the program on GPU {}", event.op.rank);
  return mscclpp::name_of(plan, event.op) +
         (event.round > 0 ? fmt::format(" in round {}", event.round + 1) : "") +
         (launches > 1 ? fmt::format(" of launch {}", event.launch + 1) : "");
}

std::string Events::line_of(Node node) const {
  const Event& event = all[node];
  if (event.has_operation())
    return fmt::format("\n  {}: {}: {}", to_string(plan.place_of(event.op)), name_of(node),
                       effect_of(plan, event.op));
  return fmt::format("\n  {} uses its buffers {} launch {}", name_of(node),
                     event.launch == 0 ? "before" : "after", std::max(event.launch, 1));
}

}  // namespace collc::mscclpp
