#include "runtime/engine/multicast.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "runtime/engine/step_order.h"

namespace collc {
namespace {

class MulticastFinder {
 public:
  explicit MulticastFinder(Plan& plan) : plan_(plan) {}

  void run() {
    for_each_step([&](StepPosition position, const PlanStep& step) {
      if (step.does.sends && step.keeps_what_it_sends() && step.count > 0)
        sends_[{chunk_of(step.sent_operand()), step.count}].push_back(position);
    });
    std::erase_if(sends_, [](const auto& entry) { return entry.second.size() < 2; });
    if (sends_.empty() || !StepOrder::is_affordable(plan_.lanes)) return;
    for_each_step([&](StepPosition position, const PlanStep& step) {
      for (int i = 0; step.does.writes_dst && i < step.count; ++i)
        writes_.emplace(chunk_of(step.dst, i), position);
    });
    const StepOrder order(plan_.lanes);
    for (const auto& [chunks, sends] : sends_) group(sends, chunks.first, chunks.second, order);
  }

 private:
  using Chunk = std::pair<Space, std::int64_t>;

  template <class Visit>
  void for_each_step(Visit visit) const {
    for (int lane = 0; lane < std::ssize(plan_.lanes); ++lane) {
      for (int step = 0; step < std::ssize(plan_.lanes[lane].steps); ++step)
        visit({lane, step}, plan_.lanes[lane].steps[step]);
    }
  }

  Chunk chunk_of(Operand operand, int later = 0) const {
    return {operand.space, std::int64_t{operand.block} * plan_.shape.block_chunks + operand.chunk + later};
  }

  /// How many writes come before the send. None if only another rank's messages order it with one of them.
  std::optional<int> version_sent(StepPosition send, Chunk first, int count, const StepOrder& order) const {
    int version = 0;
    const auto end = writes_.lower_bound({first.first, first.second + count});
    for (auto write = writes_.lower_bound(first); write != end; ++write) {
      if (order.precedes(write->second, send)) {
        ++version;
      } else if (!order.precedes(send, write->second)) {
        return std::nullopt;
      }
    }
    return version;
  }

  void group(const std::vector<StepPosition>& sends, Chunk first, int count, const StepOrder& order) {
    std::map<int, std::vector<StepPosition>> by_version;
    for (const StepPosition send : sends) {
      if (const std::optional<int> version = version_sent(send, first, count, order))
        by_version[*version].push_back(send);
    }
    for (const auto& [version, members] : by_version) {
      if (members.size() < 2) continue;
      for (const auto [lane, step] : members)
        plan_.lanes[lane].steps[step].multicast_group = plan_.multicast_groups;
      ++plan_.multicast_groups;
    }
  }

  Plan& plan_;
  std::map<std::pair<Chunk, int>, std::vector<StepPosition>> sends_;  ///< by their first chunk and count
  std::multimap<Chunk, StepPosition> writes_;
};

}  // namespace

void find_multicast_groups(Plan& plan) { MulticastFinder(plan).run(); }

}  // namespace collc
