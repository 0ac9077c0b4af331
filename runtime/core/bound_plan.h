#pragma once

#include <map>
#include <memory>

#include "runtime/core/call_queues.h"
#include "runtime/core/flight_log.h"
#include "runtime/engine/executor.h"

namespace collc {

/// A plan on the queues of one team.
struct BoundPlan : std::enable_shared_from_this<BoundPlan> {
  /// What one call under way needs of it.
  struct Runner {
    [[gnu::noinline]] explicit Runner(const BoundPlan& bound)
        : queues(bound.pool, bound.geometry, bound.traffic),
          executor(*bound.plan, queues, bound.geometry.limits) {}
    [[gnu::noinline]] ~Runner() = default;

    void open(std::uint64_t number, Tracer* tracer) {
      queues.open(number);
      executor.trace_to(tracer);
    }
    bool start_if_short(const Call& call, std::uint64_t number, Tracer* tracer) {
      open(number, tracer);
      return executor.start_if_short(call, number);
    }

    CallQueues queues;
    Executor executor;
  };

  /// Throws UsageError if the plan needs more than queues can give, and RunError if a peer is beyond reach.
  BoundPlan(std::shared_ptr<const Plan> shared_plan, QueuePool& queues,
            Traffic its_traffic = Traffic::collectives, std::size_t element_bytes = sizeof(double))
      : plan(std::move(shared_plan)),
        pool(queues),
        traffic(its_traffic),
        geometry(
            size_queues(pool.team().connectivity(plan->bandwidth_delay), plan->shape.needs(element_bytes))) {
    for (const PlanLane& lane : plan->lanes) {
      for (const QueueId queue : {lane.in, lane.out})
        uses_network |= queue && !pool.team().is_in_shared_memory(queue.peer);
    }
    idle.push_back(std::make_unique<Runner>(*this));
  }

  std::unique_ptr<Runner> take_runner() {
    if (idle.empty()) return std::make_unique<Runner>(*this);
    std::unique_ptr<Runner> runner = std::move(idle.back());
    idle.pop_back();
    return runner;
  }

  std::shared_ptr<const Plan> plan;
  CallLabel label = CallLabel::of(*plan);
  QueuePool& pool;
  Traffic traffic;
  QueueGeometry geometry;
  bool uses_network = false;
  std::vector<std::unique_ptr<Runner>> idle;
  /// The same plan on longer slots, by the size of the elements that are too large for these.
  std::map<std::size_t, std::shared_ptr<BoundPlan>> for_large_elements;
};

}  // namespace collc
