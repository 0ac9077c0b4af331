// The automatic choice: from a call of one team to the plan that serves it.
#pragma once

#include "runtime/core/bound_plan.h"
#include "runtime/core/plan_cache.h"
#include "runtime/kernels/data_type.h"

namespace collc {

struct CollectiveCall {
  CollectiveKind kind;
  int root;
  Placement placement;
  Call call;
};

class Dispatcher {
 public:
  struct Choice {
    PlanCache::Key key;
    std::shared_ptr<BoundPlan> bound;  ///< null if the rule does not take this root or placement
  };

  /// The last two must outlive it.
  Dispatcher(std::shared_ptr<PlanCache> plans, QueuePool& queues, const Membership& team)
      : plans_(std::move(plans)), queues_(queues), team_(team) {}

  const PlanCache& plans() const { return *plans_; }

  /// The result is valid until the next call. Throws ScheduleError, on all ranks alike, if a user's program
  /// is wrong for this root.
  const Choice& choose(const CollectiveCall& wanted) {
    const Call& call = wanted.call;
    const bool uneven = call.uneven != nullptr;
    const std::size_t bytes =
        call.count * call.element_bytes() * (!uneven && has_rank_blocks(wanted.kind) ? team_.size() : 1);
    const Recent& recent = recent_[static_cast<int>(wanted.kind)][uneven ? 1 : 0];
    const bool same = recent.choice != nullptr && recent.bytes == bytes && call.user_op == nullptr &&
                      recent.choice->key.root == wanted.root &&
                      recent.choice->key.placement == wanted.placement;
    return same ? *recent.choice : choose_anew(wanted, bytes);
  }

 private:
  struct Recent {
    const Choice* choice = nullptr;
    std::size_t bytes = 0;
  };

  [[gnu::noinline]] const Choice& choose_anew(const CollectiveCall& wanted, std::size_t bytes);
  const Choice& bind(const PlanCache::Key& key);

  std::shared_ptr<PlanCache> plans_;
  QueuePool& queues_;
  const Membership& team_;
  LruCache<PlanCache::Key, Choice> choices_{PlanCache::kMostPlans};
  std::array<std::array<Recent, 2>, kCollectiveNames.size()> recent_{};  ///< even and uneven
};

}  // namespace collc
