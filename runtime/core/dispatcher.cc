#include "runtime/core/dispatcher.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/support/text.h"

namespace collc {

Placement placement_to_compile(CollectiveKind kind, Placement callers) {
  if (!has_root(kind)) return callers;
  return kind == CollectiveKind::broadcast ? Placement::in_place : Placement::out_of_place;
}

Dispatcher::Dispatcher(Session& session, const std::string& directory) : session_(session) {
  UserRules users;
  session.bootstrap().agree_on_success([&] {
    if (!directory.empty()) users = read_user_rules(directory, session.size());
    // A wrong program should fail now, not hours into a run.
    for (const Rule& rule : users.rules) {
      try {
        if (const auto* algorithm = std::get_if<Algorithm>(&rule.source);
            algorithm != nullptr && !algorithm->program->user_sources().empty()) {
          compile(*algorithm, {.ranks = session.size(), .nodes = session.hosts().nodes});
        }
      } catch (const UnmetRequirement&) {
        continue;
      }
    }
  });
  session.bootstrap().require_same(
      "the schedules in COLLC_SCHEDULES",
      users.rules.empty() ? "none" : fmt::format("{} with the hash {:016x}", users.rules.size(), users.hash));
  rules_ = std::move(users.rules);
  user_rules_ = rules_.size();
  remarks_ = std::move(users.remarks);
  std::ranges::move(default_rules(session.hosts().nodes, session.hosts().any_oversubscribed),
                    std::back_inserter(rules_));
}

const Dispatcher::Choice& Dispatcher::choose_anew(CollectiveKind kind, int root, Placement placement,
                                                  std::size_t bytes) {
  const auto size = static_cast<std::int64_t>(bytes);
  for (std::size_t index = 0;; ++index) {
    const Rule& rule = rules_.at(index);
    if (rule.collective != kind || size < rule.min_bytes || size > rule.max_bytes) continue;
    const Choice& choice = cached(index, root, placement);
    if (!choice.routine) continue;
    recent_[static_cast<int>(kind)] = {&choice, bytes};
    return choice;
  }
}

const Dispatcher::Choice& Dispatcher::cached(std::size_t rule, int root, Placement placement) {
  const auto found = std::ranges::find_if(choices_, [&](const Choice& choice) {
    return choice.rule == rule && choice.root == root && choice.placement == placement;
  });
  if (found != choices_.end()) {
    choices_.splice(choices_.begin(), choices_, found);
    return choices_.front();
  }
  choices_.push_front({rule, root, placement, prepare(rules_[rule], root, placement)});
  if (choices_.front().routine) note_rivals(rule);
  if (choices_.size() > kMostPlans) {
    choices_.pop_back();
    recent_ = {};
  }
  return choices_.front();
}

std::shared_ptr<BoundPlan> Dispatcher::prepare(Rule& rule, int root, Placement placement) {
  if (const auto* xml = std::get_if<std::shared_ptr<const VerifiedSchedule>>(&rule.source)) {
    const auto& [schedule, report] = **xml;
    if (has_root(rule.collective) ? schedule.root == root : schedule.supports(placement))
      return session_.prepare(schedule, report.summary.buffering, placement);
    pass_over(rule, has_root(rule.collective)
                        ? "a call had another root"
                        : fmt::format("a call was {}, and it is not", name_of(placement)));
    return nullptr;
  }
  if (std::holds_alternative<std::monostate>(rule.source)) rule.source = built_in_algorithm(rule.name);
  try {
    const auto [schedule, report] = compile(std::get<Algorithm>(rule.source),
                                            {.ranks = session_.size(),
                                             .root = root,
                                             .nodes = session_.hosts().nodes,
                                             .placement = placement_to_compile(rule.collective, placement)});
    return session_.prepare(schedule, report.summary.buffering, placement);
  } catch (const UnmetRequirement& unmet) {
    pass_over(rule, unmet.reason);
    return nullptr;
  }
}

void Dispatcher::pass_over(const Rule& rule, std::string_view reason) {
  remarks_.insert(remark_unused(rule.name, session_.size(), reason));
}

void Dispatcher::note_rivals(std::size_t winner) {
  const Rule& first = rules_[winner];
  for (std::size_t index = winner + 1; index < user_rules_; ++index) {
    const Rule& rule = rules_[index];
    if (rule.collective == first.collective && rule.min_bytes >= first.min_bytes &&
        rule.max_bytes <= first.max_bytes)
      pass_over(rule, fmt::format("{} comes first", printable(first.name)));
  }
}

}  // namespace collc
