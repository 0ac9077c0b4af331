#pragma once

#include <map>
#include <memory>

#include "runtime/core/queue_pool.h"
#include "runtime/engine/executor.h"

namespace collc {

/// A plan with the queues of one team, ready to run.
struct BoundPlan : std::enable_shared_from_this<BoundPlan> {
  BoundPlan(std::shared_ptr<const Plan> shared_plan, QueuePool& pool, const Membership& team,
            std::size_t element_bytes = sizeof(double))
      : plan(std::move(shared_plan)),
        queues(pool.suitable_for(plan->shape, element_bytes)),
        executor(*plan, queues, queues.limits()) {
    for (const PlanLane& lane : plan->lanes) {
      for (const QueueId queue : {lane.in, lane.out})
        uses_network |= queue && !team.is_in_shared_memory(queue.peer);
    }
  }

  std::shared_ptr<const Plan> plan;
  QueuePool::Set& queues;
  Executor executor;
  bool uses_network = false;
  /// The same plan on longer slots, by the size of the elements that are too large for these.
  std::map<std::size_t, std::shared_ptr<BoundPlan>> for_large_elements;
};

}  // namespace collc
