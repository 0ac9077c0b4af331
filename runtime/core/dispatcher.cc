#include "runtime/core/dispatcher.h"

#include <cstdio>

namespace collc {
namespace {

/// The context's lock guards it.
void warn_once(const std::string& warning) {
  static auto& said = *new std::set<std::string>;  // a static destructor may still make a call
  if (said.insert(warning).second) std::fprintf(stderr, "collc: warning: %s\n", warning.c_str());
}

}  // namespace

const Dispatcher::Choice& Dispatcher::choose_anew(const CollectiveCall& wanted, std::size_t bytes) {
  const CollectiveForm form{wanted.kind, wanted.call.uneven != nullptr};
  const auto size = form.all_know_counts() ? std::optional(static_cast<std::int64_t>(bytes)) : std::nullopt;
  const Choice* choice = nullptr;
  plans_->choose(form.kind, size, wanted.call, [&](std::size_t rule) {
    choice = &bind(form.kind, {rule, wanted.root, wanted.placement, form.uneven, wanted.mixes_placements});
    return choice->bound ? choice->bound->plan.get() : nullptr;
  });
  for (const std::string& warning : plans_->take_warnings()) {
    if (team_.rank == 0) warn_once(warning);
  }
  if (wanted.call.user_op == nullptr || wanted.call.count == 1)
    recent_[slot_of(form_of(wanted), bytes)] = {choice, form_of(wanted),
                                                plans_->sizes_alike(form.kind, bytes)};
  return *choice;
}

const Dispatcher::Choice& Dispatcher::bind(CollectiveKind kind, const PlanCache::Key& key) {
  if (const Choice* known = choices_.find(key)) return *known;
  const std::shared_ptr<const Plan> plan = plans_->plan(key);
  if (choices_.size() == PlanCache::kMostPlans) recent_ = {};  // one of them may be evicted now
  Choice choice{&plans_->rules()[key.rule], plan ? std::make_shared<BoundPlan>(plan, queues_) : nullptr};
  if (plan) choice.bound->label = CallLabel::of(*plan, kind, key.root);
  return choices_.insert(key, std::move(choice));
}

}  // namespace collc
