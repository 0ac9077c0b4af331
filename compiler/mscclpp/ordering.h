#pragma once

#include "compiler/mscclpp/events.h"
#include "compiler/verify/happens_before.h"

namespace collc::mscclpp {

/// `HappensBefore` among events, within a limit.
class Ordering {
 public:
  Ordering(const Events& events, const WaitOrder& by_thread)
      : events_(events), order_(by_thread, events.lanes, events.lane_count) {}

  /// Those of `earlier` that need not finish before `later` starts. Throws MalformedError beyond the limit.
  std::vector<Node> unordered(std::vector<Node> earlier, Node later) {
    order_.remove_ordered(earlier, later);
    if (order_.effort() > limits::kSearchEffort)
      throw MalformedError({events_.plan.file},
                           "finding the order of its events takes more than the limit of " +
                               counted(limits::kSearchEffort, "step"));
    return earlier;
  }

 private:
  const Events& events_;
  HappensBefore order_;
};

}  // namespace collc::mscclpp
