#include "tools/cli/choice/group_choices.h"

#include <bit>

#include "compiler/support/hash.h"
#include "tools/cli/choice/distance.h"

namespace collc::cli {

GroupChoices::GroupChoices(const Workload& workload, const Routes& routes, bool has_model)
    : workload_(workload),
      routes_(routes),
      world_(NetworkModel::of(routes)),
      has_model_(has_model),
      is_far_(!has_model && routes.network().knows_hosts && would_count_as_far({routes.hosts()}, routes)) {}

void GroupChoices::use_folder(const std::string& folder) {
  folder_ = folder.empty() ? nullptr : std::make_shared<ScheduleFolder>(folder, HostGroup{0, {0}});
  for (Likeness& likeness : likenesses_) likeness.of_users = {};
}

std::optional<std::string> GroupChoices::warning_of_folder() const {
  FolderUse use;
  for (const Likeness& likeness : likenesses_) {
    if (likeness.of_users.planner) use.add(likeness.of_users.planner->found_in_folder());
  }
  return use.warning();
}

JobLayout GroupChoices::layout_of(int group) const {
  const std::vector<int>& members = workload_.groups[group].members;
  std::vector<int> hosts(members.size());
  std::ranges::transform(members, hosts.begin(), [&](int rank) { return world_.seats[rank].host; });
  JobLayout layout{.nodes = group_by_number(hosts), .is_far = is_far_};
  if (!std::holds_alternative<LinkList>(routes_.network().topology)) return layout;
  for (const std::vector<int>& host : layout.nodes)
    layout.host_names.push_back(static_cast<std::uint32_t>(
        hash_of_host_name(routes_.fabric().names[routes_.nodes()[members[host[0]]]])));
  return layout;
}

std::size_t GroupChoices::likeness_of(int group) {
  if (const auto known = likeness_of_groups_.find(group); known != likeness_of_groups_.end())
    return known->second;
  const std::vector<int>& members = workload_.groups[group].members;
  std::uint64_t hash = 0;
  for (const int host : group_numbers(layout_of(group).nodes)) hash = hash_with(hash, host);
  // The ways from each member to some others stand for all.
  constexpr std::size_t kMostSampled = 4096;
  std::vector<Routes::Connection> sample;
  for (std::size_t step = 1; step <= members.size() / 2 && sample.size() < kMostSampled;
       step += 1 + step / 4) {
    for (std::size_t member = 0; member < members.size(); ++member)
      sample.push_back({members[member], members[(member + step) % members.size()]});
  }
  for (const Routes::Route& route : routes_.route(sample)) {
    hash = hash_with(hash, std::bit_cast<std::uint64_t>(route.latency));
    for (const int link : route.links)
      hash = hash_with(hash, std::bit_cast<std::uint64_t>(routes_.links()[link].bandwidth));
  }
  const auto [known, is_new] = likeness_of_hashes_.try_emplace(hash, likenesses_.size());
  if (is_new) likenesses_.push_back({group});
  return likeness_of_groups_[group] = known->second;
}

std::unique_ptr<Planner> GroupChoices::make_planner(int group, ScheduleFolder::Pointer folder) const {
  return std::make_unique<Planner>(layout_of(group), HostGroup{0, {0}}, std::move(folder),
                                   has_model_ ? model_of(group) : NetworkModel());
}

std::optional<CallModels::Choice> GroupChoices::choose_by(Planning& planning, const Workload::Call& call,
                                                          bool only_users) {
  static constexpr UnevenBlocks kSomeBlocks{};
  const CollectiveKind kind = call.form.kind;
  const bool is_barrier = kind == CollectiveKind::barrier;
  const Call elements{.type = is_barrier ? kBarrierType : call.type,
                      .op = is_barrier ? kBarrierOp : call.op,
                      .uneven = call.form.uneven ? &kSomeBlocks : nullptr};
  const auto bytes = call.form.all_know_counts() ? std::optional<std::int64_t>(call.bytes) : std::nullopt;
  Planner& planner = *planning.planner;
  Planner::Key key{0, call.root, call.placement, call.form.uneven};
  Chosen* chosen = nullptr;
  const Planner::PlanOf plan_of = [&](std::size_t row) {
    key.rule = row;
    const auto [known, is_new] = planning.chosen.try_emplace({row, key.root, key.placement, key.uneven});
    chosen = &known->second;
    if (is_new) chosen->plan = planner.make(key);
    return chosen->plan.get();
  };
  if (!only_users) {
    planner.choose(kind, bytes, elements, plan_of);
  } else if (!planner.choose_users(kind, bytes, elements, plan_of)) {
    return std::nullopt;
  }
  if (!chosen->verified)
    chosen->verified = std::make_shared<const VerifiedSchedule>(require_sound(planner.whole_schedule(key)));
  return CallModels::Choice{planner.rules()[key.rule].name, chosen->verified};
}

CallModels::Choice GroupChoices::choose(const Workload::Call& call) {
  const std::size_t number = likeness_of(call.group);
  auto& [group, built_in, of_users] = likenesses_[number];
  if (folder_) {
    if (!of_users.planner) of_users.planner = make_planner(group, folder_);
    if (std::optional<CallModels::Choice> choice = choose_by(of_users, call, true)) return *std::move(choice);
  }
  if (nccl_) {
    auto [name, verified, ends, kernel] =
        nccl_->launch(call.form, static_cast<double>(call.bytes), call.root, workload_.members_of(call));
    return {"NCCL: " + name, std::move(verified), std::move(ends), kernel};
  }
  if (!built_in.planner) built_in.planner = make_planner(group, nullptr);
  return choose_by(built_in, call, false).value();
}

}  // namespace collc::cli
