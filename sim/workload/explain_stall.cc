#include "sim/workload/explain_stall.h"

#include <fmt/core.h>

#include <set>

#include "compiler/support/text.h"

namespace collc {
namespace {

std::string ranks_in_words(const std::vector<int>& ranks) {
  return (ranks.size() > 1 ? "ranks " : "rank ") + listed(ranks);
}

class StallExplainer {
 public:
  StallExplainer(const Workload& workload, const WorkloadTimes& times) : workload_(workload), times_(times) {}

  std::string explain() const {
    constexpr std::size_t kMostShown = 8;
    std::vector<Incomplete> all;
    for (const Workload::Meeting& meeting : workload_.meetings) {
      if (Incomplete found = examine(meeting);
          !found.come.empty() && (!found.missing.empty() || !found.held.empty()))
        all.push_back(std::move(found));
    }
    // A call that some rank never makes is the cause of the other waits.
    std::stable_partition(all.begin(), all.end(),
                          [](const Incomplete& each) { return !each.missing.empty(); });
    std::string text = "the workload cannot finish";
    for (const Incomplete& each : std::span(all).first(std::min(all.size(), kMostShown)))
      text += "\n  " + describe(each);
    if (all.size() > kMostShown)
      text +=
          fmt::format("\n  and {}", counted(static_cast<std::int64_t>(all.size() - kMostShown), "more call"));
    if (!all.empty()) return text;
    const auto first = std::ranges::find(times_.spans, WorkloadTimes::kNever, &WorkloadTimes::Span::end);
    const auto stuck = static_cast<int>(first - times_.spans.begin());
    return fmt::format("{}\n  rank {} {}", text, workload_.activities[stuck].rank, obstacle_to(stuck));
  }

 private:
  struct Incomplete {
    int example = Workload::kNone;  ///< an activity of a rank that has come
    std::vector<int> come;
    std::vector<int> missing;  ///< ranks that have no such call
    std::vector<int> held;     ///< activities that have not begun
  };

  bool has_begun(int activity) const { return times_.spans[activity].begin != WorkloadTimes::kNever; }

  Incomplete examine(const Workload::Meeting& meeting) const {
    Incomplete found;
    const std::vector<int>& ranks = workload_.members_of(workload_.calls[meeting.call]);
    for (std::size_t member = 0; const int activity : workload_.parts_of(meeting)) {
      const int rank = ranks[member++];
      if (activity == Workload::kNone) {
        if (!workload_.ranks[rank].is_absent) found.missing.push_back(rank);
      } else if (has_begun(activity)) {
        found.come.push_back(rank);
        found.example = activity;
      } else {
        found.held.push_back(activity);
      }
    }
    return found;
  }

  std::string describe(const Incomplete& call) const {
    const std::string begun = fmt::format("{} began {}", ranks_in_words(call.come),
                                          workload_.describe(workload_.activities[call.example]));
    if (!call.missing.empty())
      return fmt::format("{}, but {} never join{} it", begun, ranks_in_words(call.missing),
                         call.missing.size() > 1 ? "" : "s");
    return fmt::format("{}, but rank {} {}", begun, workload_.activities[call.held[0]].rank,
                       obstacle_to(call.held[0]));
  }

  std::string obstacle_to(int activity) const {
    for (std::set<int> seen; !has_begun(activity);) {
      if (!seen.insert(activity).second)
        return fmt::format("has a cycle of dependencies through {}",
                           workload_.describe(workload_.activities[activity]));
      activity = *std::ranges::find(workload_.dependencies_of(activity), WorkloadTimes::kNever,
                                    [&](int dependency) { return times_.spans[dependency].end; });
    }
    return "still waits in " + workload_.describe(workload_.activities[activity]);
  }

  const Workload& workload_;
  const WorkloadTimes& times_;
};

}  // namespace

std::string explain_stall(const Workload& workload, const WorkloadTimes& times) {
  return StallExplainer(workload, times).explain();
}

}  // namespace collc
