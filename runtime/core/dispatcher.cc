#include "runtime/core/dispatcher.h"

namespace collc {

const Dispatcher::Choice& Dispatcher::choose_anew(const CollectiveCall& wanted, std::size_t bytes) {
  const auto size = static_cast<std::int64_t>(bytes);
  for (std::size_t index = 0;; ++index) {
    const Rule& rule = plans_->rules().at(index);
    if (rule.collective != wanted.kind || size < rule.min_bytes || size > rule.max_bytes) continue;
    const Choice& choice = bind({index, wanted.root, wanted.placement});
    if (!choice.bound) continue;
    recent_[static_cast<int>(wanted.kind)] = {&choice, bytes};
    return choice;
  }
}

const Dispatcher::Choice& Dispatcher::bind(const PlanCache::Key& key) {
  if (const Choice* known = choices_.find(key)) return *known;
  const std::shared_ptr<const Plan> plan = plans_->plan(key);
  if (choices_.size() == PlanCache::kMostPlans) recent_ = {};  // one of them may be evicted now
  return choices_.insert(key, {key, plan ? std::make_shared<BoundPlan>(plan, queues_, team_) : nullptr});
}

}  // namespace collc
