// From a call to one rank's plan. It needs no peers, so `collc plan` shows just what the runtime does.
#pragma once

#include "compiler/compose/group_flows.h"
#include "runtime/engine/call.h"
#include "runtime/planner/modelled_rules.h"
#include "runtime/planner/user_rules.h"

namespace collc {

class Planner {
 public:
  struct Key {
    std::size_t rule;
    int root;
    Placement placement;
    bool uneven = false;
    bool mixes_placements = false;  ///< other ranks may have the other placement, in any collective

    bool operator==(const Key&) const = default;
  };

  /// `folder` has the user's schedules, if there are any. Throws if one of them is wrong.
  Planner(JobLayout layout, HostGroup host, ScheduleFolder::Pointer folder = nullptr,
          NetworkModel model = {});
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  const ScheduleFolder::Pointer& folder() const { return folder_; }
  const ChoiceTable& rules() const { return rules_; }
  /// Null unless a model takes part in the choice.
  const ModelledRules* modelled() const { return modelled_.get(); }
  /// Why the rule was last found unable to serve a call.
  const std::string& obstacle_of(std::size_t rule) const { return obstacles_.at(rule); }
  /// Why the user's files did not serve calls that they might have.
  const std::set<std::string>& remarks() const { return users_.remarks; }
  /// All but the rules themselves.
  const UserRules& found_in_folder() const { return users_; }
  /// The remarks that a user should see unasked, since the last time.
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }
  const GroupFlows& group_flows() const { return flows_; }

  /// Gives the plan of a rule, as `make` does, and may keep it.
  using PlanOf = std::function<const Plan*(std::size_t rule)>;
  /// The best rule that can serve the call. Its plan is the last that was asked for.
  /// `bytes` is the size of the call, unless only some ranks know it.
  std::size_t choose(CollectiveKind kind, std::optional<std::int64_t> bytes, const Call& call,
                     const PlanOf& plan_of);
  /// As far as the user's rules go.
  std::optional<std::size_t> choose_users(CollectiveKind kind, std::optional<std::int64_t> bytes,
                                          const Call& call, const PlanOf& plan_of);
  /// The sizes round `bytes` for which it makes the same choice.
  SizeSpan sizes_alike(CollectiveKind kind, std::size_t bytes) const;

  /// Null if the rule does not take this root or placement. Throws ScheduleError if a user's program is wrong
  /// for it.
  std::shared_ptr<const Plan> make(const Key& key);
  /// All ranks' parts of a plan that can be made, unverified.
  Schedule whole_schedule(const Key& key) { return whole_schedule(rules_[key.rule], key); }

 private:
  CompileOptions compile_options(const Rule& rule, const Key& key);
  void use_model();
  Schedule whole_schedule(const Rule& rule, const Key& key);
  RankSchedule compile_on_host(const Key& key);
  VerifiedPart compose_part(const Rule& rule, const Key& key, int rank);
  std::optional<Plan> try_to_make(const Key& key);
  bool serves(std::size_t rule, const Plan* plan, const Call& call);
  std::optional<std::size_t> first_built_in(CollectiveForm form, std::optional<std::int64_t> bytes,
                                            const std::function<bool(std::size_t)>& is_good);
  /// Returns whether that makes a new remark, as it may for a rule of the user's.
  bool note_unfit(std::size_t rule, std::string_view reason);
  void note_other_size(std::size_t rule, CollectiveForm form);
  void note_outranked(std::size_t winner);

  JobLayout layout_;
  int ranks_;
  HostGroup host_;
  ScheduleFolder::Pointer folder_;
  NetworkModel model_;
  std::optional<std::vector<Grouping>> groupings_;  ///< the model's, once a program has needed them
  UserRules users_;                                 ///< its rules have moved to `rules_`
  ChoiceTable rules_;
  std::unique_ptr<ModelledRules> modelled_;
  std::map<std::size_t, std::string> obstacles_;
  std::vector<std::string> warnings_;
  GroupFlows flows_;
};

}  // namespace collc
