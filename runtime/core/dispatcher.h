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
  bool mixes_placements = false;  ///< other ranks may have the other placement, in any collective
};

class Dispatcher {
 public:
  struct Choice {
    const Rule* rule;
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
    const std::uint64_t form = form_of(wanted);
    const Recent& recent = recent_[slot_of(form, bytes)];
    return recent.form == form && recent.sizes.contains(bytes) ? *recent.choice : choose_anew(wanted, bytes);
  }

 private:
  struct Recent {
    const Choice* choice = nullptr;
    std::uint64_t form = 0;
    SizeSpan sizes{};
  };
  static constexpr int kSlotBits = 5;

  /// All but the size that a choice depends on, as one number, which is never 0. With an operator of the
  /// user's, that holds only for one element.
  static std::uint64_t form_of(const CollectiveCall& wanted) {
    const Call& call = wanted.call;
    const std::uint64_t own_op = call.user_op == nullptr    ? 0
                                 : call.count != 1          ? 1
                                 : call.user_op->commutes() ? 2
                                                            : 3;
    return static_cast<std::uint64_t>(wanted.root) << 32 | static_cast<std::uint64_t>(call.type) << 24 |
           static_cast<std::uint64_t>(call.op) << 16 | static_cast<std::uint64_t>(wanted.kind) << 8 |
           own_op << 4 | static_cast<std::uint64_t>(wanted.placement) << 3 |
           (wanted.mixes_placements ? 4 : 0) | (call.uneven != nullptr ? 3 : 1);
  }
  /// Programs alternate between short and long calls of one form.
  static std::size_t slot_of(std::uint64_t form, std::size_t bytes) {
    return ((form * 0x9e3779b97f4a7c15 >> (64 - kSlotBits)) + std::bit_width(bytes >> 10)) % (1 << kSlotBits);
  }

  [[gnu::noinline]] const Choice& choose_anew(const CollectiveCall& wanted, std::size_t bytes);
  const Choice& bind(CollectiveKind kind, const PlanCache::Key& key);

  std::shared_ptr<PlanCache> plans_;
  QueuePool& queues_;
  const Membership& team_;
  LruCache<PlanCache::Key, Choice> choices_{PlanCache::kMostPlans};
  std::array<Recent, 1 << kSlotBits> recent_{};
};

}  // namespace collc
