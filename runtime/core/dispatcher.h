// The automatic choice: from a call to a compiled, verified and planned schedule.
#pragma once

#include <array>
#include <list>

#include "compiler/select/rules.h"
#include "runtime/core/session.h"
#include "runtime/kernels/data_type.h"

namespace collc {

class Dispatcher {
 public:
  /// One plan serves every count and type, so a program needs few. Only roots can make them many.
  static constexpr std::size_t kMostPlans = 128;

  struct Choice {
    std::size_t rule;
    int root;
    Placement placement;
    std::shared_ptr<BoundPlan> routine;  ///< null if the rule's program does not take this root
  };

  /// Collective. `directory` has the user's schedules, or is empty.
  /// Throws on all ranks if they find different ones.
  Dispatcher(Session& session, const std::string& directory);

  /// The result is valid until the next call.
  /// Throws ScheduleError, on all ranks alike, if a user's program is wrong for this root.
  const Choice& choose(CollectiveKind kind, int root, Placement placement, const Call& call) {
    const std::size_t bytes = call.count * size_of(call.type) * (has_rank_blocks(kind) ? session_.size() : 1);
    const Recent& recent = recent_[static_cast<int>(kind)];
    const bool same = recent.choice != nullptr && recent.bytes == bytes && recent.choice->root == root &&
                      recent.choice->placement == placement;
    return same ? *recent.choice : choose_anew(kind, root, placement, bytes);
  }

  const std::vector<Rule>& rules() const { return rules_; }
  /// Why the user's files did not serve calls that they might have.
  const std::set<std::string>& remarks() const { return remarks_; }
  std::size_t cached_plans() const { return choices_.size(); }

 private:
  struct Recent {
    const Choice* choice = nullptr;
    std::size_t bytes = 0;
  };

  const Choice& choose_anew(CollectiveKind kind, int root, Placement placement, std::size_t bytes);
  const Choice& cached(std::size_t rule, int root, Placement placement);
  std::shared_ptr<BoundPlan> prepare(Rule& rule, int root, Placement placement);
  void pass_over(const Rule& rule, std::string_view reason);
  void note_rivals(std::size_t winner);

  Session& session_;
  std::vector<Rule> rules_;
  std::size_t user_rules_ = 0;  ///< they come first
  std::set<std::string> remarks_;
  std::list<Choice> choices_;  ///< the latest used first
  std::array<Recent, kCollectiveNames.size()> recent_{};
};

/// The placement to compile for.
/// With a root, only that rank knows the caller's, so all use one that suits either.
Placement placement_to_compile(CollectiveKind kind, Placement callers);

}  // namespace collc
