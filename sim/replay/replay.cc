#include "sim/replay/replay.h"

#include <algorithm>
#include <deque>
#include <random>

#include "runtime/check/rank_buffers.h"
#include "runtime/engine/executor.h"
#include "sim/replay/memory_queues.h"

namespace collc {
namespace {

struct ReplayedRank {
  ReplayedRank(Plan own_plan, MemoryQueues& queues, const Pattern& pattern, const ReplayOptions& options)
      : plan(std::move(own_plan)),
        port(queues, plan.rank),
        buffers(pattern, plan.rank, options.placement),
        executor(plan, port, options.limits) {}

  Plan plan;
  MemoryQueues::Port port;
  RankBuffers buffers;
  HostMemory memory;
  Executor executor;
};

/// Picks the next lane at random among those that may be able to move.
class Interleaver {
 public:
  Interleaver(std::deque<ReplayedRank>& ranks, std::uint64_t seed)
      : ranks_(ranks), random_(seed), parked_(ranks.size()) {
    for (const ReplayedRank& rank : ranks) {
      for (int lane = kSlices; lane < std::ssize(rank.plan.lanes); ++lane)
        awake_.push_back({rank.plan.rank, lane});
    }
  }

  void run() {
    while (!awake_.empty()) {
      std::swap(awake_[random_() % awake_.size()], awake_.back());
      const Task task = awake_.back();
      ReplayedRank& rank = ranks_[task.rank];
      if (!(task.lane == kSlices ? rank.executor.advance_pipeline()
                                 : rank.executor.advance_lane(task.lane))) {
        awake_.pop_back();
        parked_[task.rank].push_back(task);
        continue;
      }
      wake(task.rank);
      if (task.lane == kSlices) continue;
      for (const QueueId queue : {rank.plan.lanes[task.lane].in, rank.plan.lanes[task.lane].out}) {
        if (queue) wake(queue.peer);
      }
    }
  }

 private:
  /// In place of a lane: the opening and closing of slices.
  static constexpr int kSlices = -1;

  struct Task {
    int rank;
    int lane;
  };

  void wake(int rank) {
    awake_.insert(awake_.end(), parked_[rank].begin(), parked_[rank].end());
    parked_[rank].clear();
  }

  std::deque<ReplayedRank>& ranks_;
  std::mt19937_64 random_;
  std::vector<Task> awake_;
  std::vector<std::vector<Task>> parked_;  ///< by rank
};

}  // namespace

ReplayResult replay(const Schedule& schedule, const ReplayOptions& options) {
  const Pattern pattern(schedule.collective(), options.count, options.type, options.op, options.seed);
  const PlanShape shape = shape_of(schedule, options.buffering, options.placement, options.count.is_uneven());
  MemoryQueues queues(static_cast<std::size_t>(options.buffering) * options.limits.burst,
                      options.seed % 2 == 0);
  std::deque<ReplayedRank> ranks;
  for (int id = 0; id < schedule.rank_count(); ++id) {
    ReplayedRank& rank =
        ranks.emplace_back(make_plan(schedule, shape, id, options.placement), queues, pattern, options);
    rank.buffers.reset();
    rank.executor.start(rank.buffers.call(), 0, rank.memory);
  }

  ReplayResult result;
  try {
    Interleaver(ranks, options.seed).run();
  } catch (const MismatchError&) {
    result.stuck.emplace_back("a receive met a message of another length");
  }
  for (const ReplayedRank& rank : ranks) {
    for (Executor::Wait& wait : rank.executor.waits()) result.stuck.push_back(std::move(wait.description));
  }
  for (const ReplayedRank& rank : ranks) {
    if (result.stuck.empty()) result.mistakes += rank.buffers.check();
  }
  return result;
}

double replay_bytes(const Schedule& schedule, const ReplayOptions& options) {
  const Pattern pattern(schedule.collective(), options.count, options.type, options.op, options.seed);
  double bytes = 0;
  for (int rank = 0; rank < schedule.rank_count(); ++rank) {
    const auto input = static_cast<double>(pattern.input_bytes(rank));
    const auto output = static_cast<double>(pattern.output_bytes(rank));
    bytes += options.placement == Placement::in_place ? std::max(input, output) : input + output;
  }
  return bytes;
}

}  // namespace collc
