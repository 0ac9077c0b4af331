#include "sim/profile/summary.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace collc {
namespace {

class Summariser {
 public:
  explicit Summariser(const Profile& profile) : profile_(profile), waits_(profile.ranks.size()) {
    summary_.ranks.resize(profile.ranks.size());
    std::map<std::vector<int>, int> firsts;
    for (const std::vector<int>& members : profile.groups)
      first_alike_.push_back(firsts.try_emplace(members, first_alike_.size()).first->second);
  }

  void add(const Meeting& meeting) {
    const RecordedCall& first = call_of(meeting.parts[0]);
    const Meeting::Part last =
        std::ranges::max(meeting.parts, {}, [&](Meeting::Part part) { return call_of(part).start; });
    const std::optional<Meeting::Part> root = root_of(meeting);
    std::uint64_t bytes = 0;
    double longest = 0;
    double late = 0;
    for (const Meeting::Part part : meeting.parts) {
      const RecordedCall& call = call_of(part);
      const double end = call.end.value_or(std::max(call.start, profile_.ranks[part.rank].finish));
      const Meeting::Part needed = root && root->rank != part.rank ? *root : last;
      const double came = call_of(needed).start;
      // Aligned clocks still differ a little, so their order counts only where the call leaves it open.
      const bool has_waited = came <= end || always_waits(part, meeting);
      const double late_until =
          has_waited ? std::clamp(came, call.start, std::max(end, call.start)) : call.start;
      bytes = std::max(bytes, call.bytes);
      longest = std::max(longest, end - call.start);
      late = std::max(late, late_until - call.start);
      if (call.waited_from) waits_[part.rank].push_back({{*call.waited_from, late_until, end}, needed.rank});
    }
    const std::string name = first.is_message() ? "send" : name_of(first, profile_);
    const int group = first_alike_[meeting.group];
    ProfileSummary::Calls& calls =
        rows_
            .try_emplace({name, bytes, group},
                         ProfileSummary::Calls{name, bytes, group, profile_.schedules[first.schedule]})
            .first->second;
    ++calls.count;
    calls.seconds += longest;
    calls.late_seconds += late;
  }

  ProfileSummary finish() {
    for (std::size_t rank = 0; rank < waits_.size(); ++rank) {
      add_stalls(waits_[rank], summary_.ranks[rank], summary_.stalls.emplace_back());
      summary_.seconds = std::max(summary_.seconds, profile_.ranks[rank].finish);
    }
    for (auto& [key, calls] : rows_) summary_.calls.push_back(std::move(calls));
    std::ranges::stable_sort(summary_.calls, std::greater(), &ProfileSummary::Calls::seconds);
    return std::move(summary_);
  }

 private:
  struct Wait {
    Stall stall;
    int for_rank;
  };

  const RecordedCall& call_of(Meeting::Part part) const { return profile_.ranks[part.rank].calls[part.call]; }

  /// Whether this part cannot end before those whose data it gets have begun.
  bool always_waits(Meeting::Part part, const Meeting& meeting) const {
    using enum CollectiveKind;
    const RecordedCall& call = call_of(part);
    if (synchronises(call) || call.operation == profile::Operation::receive) return true;
    const CollectiveKind kind = call.form.kind;
    if (call.operation != profile::Operation::collective || !has_root(kind) || call.form.uneven ||
        call.bytes == 0)
      return false;
    const bool is_root = profile_.groups[meeting.group][call.peer] == part.rank;
    return is_root == (kind == reduce || kind == gather);
  }

  /// If all data comes from it.
  std::optional<Meeting::Part> root_of(const Meeting& meeting) const {
    const RecordedCall& call = call_of(meeting.parts[0]);
    const CollectiveKind kind = call.form.kind;
    if (call.operation != profile::Operation::collective ||
        (kind != CollectiveKind::broadcast && kind != CollectiveKind::scatter))
      return std::nullopt;
    const auto root =
        std::ranges::find(meeting.parts, profile_.groups[meeting.group][call.peer], &Meeting::Part::rank);
    return root != meeting.parts.end() ? std::optional(*root) : std::nullopt;
  }

  /// A program may wait for several calls at once, and that time counts once.
  void add_stalls(std::vector<Wait>& waits, ProfileSummary::Rank& rank, std::vector<Stall>& stalls) {
    std::ranges::stable_sort(waits, {}, [](const Wait& wait) { return wait.stall.begin; });
    for (auto [stall, for_rank] : waits) {
      if (!stalls.empty()) stall.begin = std::max(stall.begin, stalls.back().end);
      if (stall.begin >= stall.end) continue;
      stall.late_until = std::clamp(stall.late_until, stall.begin, stall.end);
      stalls.push_back(stall);
      rank.late_seconds += stall.late_until - stall.begin;
      rank.moving_seconds += stall.end - stall.late_until;
      summary_.ranks[for_rank].kept_waiting += stall.late_until - stall.begin;
    }
  }

  const Profile& profile_;
  std::vector<int> first_alike_;  ///< by group
  std::vector<std::vector<Wait>> waits_;
  std::map<std::tuple<std::string, std::uint64_t, int>, ProfileSummary::Calls> rows_;
  ProfileSummary summary_;
};

}  // namespace

ProfileSummary summarise(const Profile& profile, const std::vector<Meeting>& meetings) {
  Summariser summariser(profile);
  for (const Meeting& meeting : meetings) summariser.add(meeting);
  return summariser.finish();
}

std::string name_of(const RecordedCall& call, const Profile& profile) {
  if (call.is_message()) return call.operation == profile::Operation::send ? "send" : "receive";
  return call.operation == profile::Operation::schedule ? profile.schedules[call.schedule]
                                                        : std::string(name_of(call.form));
}

}  // namespace collc
