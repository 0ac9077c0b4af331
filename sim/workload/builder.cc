#include "sim/workload/builder.h"

#include <fmt/core.h>

#include "collc/error.h"
#include "compiler/schedule/limits.h"
#include "compiler/support/hash.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

void require_at_most(std::size_t count, std::int64_t most, std::string_view what) {
  if (std::cmp_greater(count, most))
    throw UsageError(fmt::format("a workload may have at most {} {}", with_commas(most), what));
}

}  // namespace

WorkloadBuilder::WorkloadBuilder(std::int64_t ranks) {
  if (ranks < 1 || ranks > limits::kRanks)
    throw UsageError(
        fmt::format("a workload has from 1 to {} ranks, not {}", with_commas(limits::kRanks), ranks));
  workload_.ranks.resize(ranks);
}

void WorkloadBuilder::assume(std::string assumption) {
  if (std::ranges::count(workload_.assumptions, assumption) == 0)
    workload_.assumptions.push_back(std::move(assumption));
}

int WorkloadBuilder::add_group(const std::string& name, const std::vector<int>& members, int context) {
  if (const auto known = groups_.find({context, name, members}); known != groups_.end()) return known->second;
  const std::string called = name.empty() ? "a group" : "the group " + in_quotes(name);
  if (members.empty()) throw UsageError(called + " has no ranks");
  std::unordered_map<int, int> numbers;
  for (const int rank : members) {
    if (rank < 0 || rank >= std::ssize(workload_.ranks))
      throw UsageError(fmt::format("{} has rank {}, but the workload has {}", called, rank,
                                   counted(std::ssize(workload_.ranks), "rank")));
    if (!numbers.try_emplace(rank, numbers.size()).second)
      throw UsageError(fmt::format("{} has rank {} twice", called, rank));
  }
  members_.push_back(std::move(numbers));
  collectives_.emplace_back().joined.resize(members.size());
  workload_.groups.push_back({name, members});
  return groups_[{context, name, members}] = static_cast<int>(workload_.groups.size()) - 1;
}

int WorkloadBuilder::add(int rank, std::span<const int> after, double seconds, std::string_view name,
                         Workload::Unit unit) {
  constexpr std::size_t kLongestName = 100;
  require_at_most(workload_.activities.size() + 1, limits::kActivities,
                  "computations and calls of all ranks");
  require_at_most(workload_.dependencies.size() + after.size(), limits::kDependencies, "dependencies");
  if (!(seconds >= 0 && seconds <= limits::kComputationSeconds))
    throw UsageError(
        fmt::format("a computation takes from 0 to {:g} s, not {:g}", limits::kComputationSeconds, seconds));
  const auto [known, is_new] = names_.try_emplace(std::string(name.substr(0, kLongestName)), names_.size());
  if (is_new) workload_.names.push_back(known->first);
  workload_.activities.push_back({seconds, rank, known->second,
                                  static_cast<int>(workload_.dependencies.size()), Workload::kNone, 0, unit});
  workload_.dependencies.insert(workload_.dependencies.end(), after.begin(), after.end());
  return next_activity() - 1;
}

int WorkloadBuilder::number_of(const Workload::Call& call) {
  if (call.bytes > limits::kCallBytes)
    throw UsageError(fmt::format("a call may have at most 1 TiB, not {} bytes", call.bytes));
  std::uint64_t hash = hash_with(0, call.form.kind, call.form.uneven, call.group, call.bytes, call.root,
                                 call.type, call.op, call.placement, call.is_message, call.is_buffered);
  for (const std::size_t count : call.uneven_counts.uneven()) hash = hash_with(hash, count);
  const auto [known, is_new] = calls_.try_emplace(hash, workload_.calls.size());
  if (is_new) workload_.calls.push_back(call);
  return known->second;
}

Workload::Meeting& WorkloadBuilder::take_part(int activity, Stream& stream, int member, int call) {
  const int number = stream.joined[member]++;
  if (number == std::ssize(stream.meetings)) {
    require_at_most(workload_.parts.size() + stream.joined.size(), limits::kDependencies,
                    "calls of all ranks");
    stream.meetings.push_back(static_cast<int>(workload_.meetings.size()));
    workload_.meetings.push_back({call, number, static_cast<int>(workload_.parts.size())});
    workload_.parts.insert(workload_.parts.end(), stream.joined.size(), Workload::kNone);
  }
  Workload::Activity& part = workload_.activities[activity];
  part = {0, part.rank, part.name, part.first_dependency, stream.meetings[number], member};
  Workload::Meeting& meeting = workload_.meetings[part.meeting];
  workload_.parts[meeting.first_part + member] = activity;
  return meeting;
}

void WorkloadBuilder::join(int activity, const Workload::Call& call) {
  const Workload::Activity& part = workload_.activities[activity];
  const auto member = members_[call.group].find(part.rank);
  require_root(call.root, static_cast<int>(members_[call.group].size()));
  if (member == members_[call.group].end())
    throw UsageError(
        fmt::format("rank {} is not in the group of its {}", part.rank, workload_.describe(call)));
  Stream& stream = collectives_[call.group];
  // The counts of an uneven call take long to hash, and its first rank has given them.
  const int made = stream.joined[member->second];
  const bool is_known = call.form.uneven && made < std::ssize(stream.meetings);
  Workload::Meeting& meeting = take_part(activity, stream, member->second, is_known ? 0 : number_of(call));
  const Workload::Call& agreed = workload_.calls[meeting.call];
  const bool is_alike = agreed.form == call.form && agreed.root == call.root;
  if (is_alike && agreed.bytes == call.bytes) return;
  // Traces give an alltoallv as an alltoall, and a scatter's size only at its root.
  if (is_alike && (call.form.kind == CollectiveKind::alltoall || call.form.kind == CollectiveKind::scatter)) {
    assume("an alltoall or scatter whose ranks give different sizes has the largest on all");
    if (call.bytes > agreed.bytes) meeting.call = number_of(call);
    return;
  }
  const int other = *std::ranges::find_if(
      workload_.parts_of(meeting), [&](int each) { return each != Workload::kNone && each != activity; });
  std::string assumed;
  for (const std::string& assumption : workload_.assumptions) assumed += "\nassumed: " + assumption;
  throw ScheduleError(fmt::format(
      "the workload cannot finish, since ranks disagree on a call; one of them may have skipped one\n"
      "  rank {} makes {}\n  rank {} makes in its place {}{}{}",
      workload_.activities[other].rank, workload_.describe(workload_.activities[other]), part.rank,
      part.name == 0 ? "" : in_quotes(workload_.names[part.name]) + ": ", workload_.describe(call), assumed));
}

void WorkloadBuilder::join_message(int activity, const Message& message, int member) {
  const auto [from, to, bytes, tag, context, is_buffered] = message;
  for (const int rank : {from, to}) {
    if (rank < 0 || rank >= std::ssize(workload_.ranks))
      throw UsageError(fmt::format("a message names rank {}, but the workload has {}", rank,
                                   counted(std::ssize(workload_.ranks), "rank")));
  }
  if (from == to) return;
  const int call = number_of({.form = {CollectiveKind::broadcast},
                              .group = add_group("", {from, to}),
                              .bytes = bytes,
                              .type = DataType::uint8,
                              .placement = Placement::in_place,
                              .is_message = true,
                              .is_buffered = is_buffered});
  Stream& stream = messages_[{from, to, tag, context}];
  stream.joined.resize(2);
  Workload::Meeting& meeting = take_part(activity, stream, member, call);
  if (member == 0) meeting.call = call;
}

}  // namespace collc
