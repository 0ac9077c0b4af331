#include "runtime/core/inquest.h"

#include <fmt/core.h>

#include <cmath>

#include "compiler/support/clock.h"
#include "compiler/support/units.h"
#include "runtime/core/context.h"

namespace collc {
namespace {

constexpr double kLongestLead = 0.8;

/// How long before the time-out a rank begins to ask. Low ranks are first, so that the others hear of them.
double lead_of(const Membership& team, double timeout) {
  constexpr double kStagger = 0.4;
  return std::min(timeout / 2, kLongestLead) *
         (1 - kStagger * std::log1p(team.rank) / std::log1p(team.size()));
}

}  // namespace

void Inquest::inspect(QueuePool& queues, double stalled, double timeout,
                      const std::function<Standing()>& own) {
  if (stalled < std::exchange(stalled_, stalled)) began_at_ = deferred_until_ = 0;
  const Membership& team = queues.team();
  if (timeout == 0 || stalled < timeout - lead_of(team, timeout)) return;
  Inquirer& inquirer = queues.context().inquirer();
  const double now = clock_seconds();
  const std::optional<int> other = is_shared_ ? inquirer.surveyor_of(team.id) : std::nullopt;
  if (other && deferred_until_ == 0 && (began_at_ == 0 || *other < team.world_rank(team.rank))) {
    deferred_until_ = now + kLongestLead + Inquirer::kPatienceSeconds;
    began_at_ = 0;
  }
  if (now < deferred_until_) return;
  if (began_at_ == 0) {
    began_at_ = now;
    due_at_ = now + std::min(timeout / 4, Inquirer::kPatienceSeconds);
  }
  const Inquirer::Survey survey = is_shared_ ? inquirer.survey(own(), team.processes, began_at_, team.id)
                                             : inquirer.survey(own(), {}, began_at_);
  if (stalled <= timeout || (!survey.is_complete && now < due_at_)) return;
  const WaitGraph::Chain chain = survey.graph.chain_from(queues.context().self().id);
  throw TimeoutError(fmt::format("timed out after {}: {}", format_time(stalled), survey.graph.explain(chain)),
                     survey.graph.ends_at_culprit(chain) ? team.rank_of(chain.back()) : RunError::kNoRank);
}

}  // namespace collc
