#include "compiler/export/rccl_steps.h"

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/export/gpu_steps.h"
#include "compiler/export/gpu_target.h"
#include "compiler/verify/rank_memory.h"

namespace collc {
namespace {

/// What stands in for one step. Its dependencies name steps by their old positions.
struct Replacement {
  int lane;
  std::vector<Step> steps;
};

/// Replaces every step by `replace(position, step)`. A wait for a step becomes one for its last replacement.
template <class Replace>
void replace_steps(Rank& rank, Replace&& replace) {
  std::vector<std::vector<Step>> replaced(rank.lanes.size());
  std::vector<std::vector<Dependency>> moved_to(rank.lanes.size());
  for (int lane = 0; lane < std::ssize(rank.lanes); ++lane) {
    for (int step = 0; step < std::ssize(rank.lanes[lane].steps); ++step) {
      const Replacement replacement = replace(Dependency{lane, step}, rank.lanes[lane].steps[step]);
      std::vector<Step>& steps = replaced[replacement.lane];
      steps.insert(steps.end(), replacement.steps.begin(), replacement.steps.end());
      moved_to[lane].push_back({replacement.lane, static_cast<int>(steps.size()) - 1});
    }
  }
  for (int lane = 0; lane < std::ssize(rank.lanes); ++lane) {
    rank.lanes[lane].steps = std::move(replaced[lane]);
    for (Step& step : rank.lanes[lane].steps) {
      if (step.after) step.after = moved_to[step.after.lane][step.after.step];
    }
  }
}

Step part_of(const Step& whole, StepType type, ChunkRef src, ChunkRef dst) {
  return {.type = type,
          .src = src,
          .dst = dst,
          .count = whole.count,
          .line = whole.line,
          .source_line = whole.source_line};
}

/// A rank's memory in the placement where the most of it aliases.
RankMemory shared_memory_of(const Schedule& schedule, const Collective& collective, int rank) {
  return {schedule, collective, rank, schedule.in_place ? Placement::in_place : Placement::out_of_place};
}

/// Whether the message cannot land in dst, since there is none or src is still to be read from there.
bool needs_staging(const Step& step, const RankMemory& memory) {
  return is_fused(step) && step.traits().reduces() &&
         (!step.traits().writes_dst || memory.cell(step.src) == memory.cell(step.dst));
}

std::vector<Step> unfuse(const Step& step, ChunkRef staging, const RankMemory& memory, bool out_of_place) {
  std::vector<Step> parts;
  const auto add = [&](StepType type, ChunkRef src, ChunkRef dst) {
    parts.push_back(part_of(step, type, src, dst));
  };
  const StepTraits& does = step.traits();
  const ChunkRef result = does.writes_dst ? step.dst : staging;
  if (does.writes_dst && needs_staging(step, memory)) {
    add(StepType::r, staging, staging);
    // Operands that are one in place are two out of place, where dst does not yet hold src.
    if (out_of_place && step.src != step.dst) add(StepType::cpy, step.src, result);
    add(StepType::re, staging, result);
  } else {
    add(StepType::r, result, result);
    if (does.reduces()) add(StepType::re, step.src, result);
  }
  if (does.sends) add(StepType::s, result, result);
  parts.front().after = step.after;
  return parts;
}

/// Lanes run side by side, so each stages messages in scratch of its own.
Schedule without_fused_steps(Schedule schedule) {
  const Collective collective = schedule.collective();
  for (int id = 0; id < schedule.rank_count(); ++id) {
    Rank& rank = schedule.ranks[id];
    const RankMemory memory = shared_memory_of(schedule, collective, id);
    std::vector<ChunkRef> staging;
    for (const Lane& lane : rank.lanes) {
      int chunks = 0;
      for (const Step& step : lane.steps) {
        if (needs_staging(step, memory)) chunks = std::max(chunks, step.count);
      }
      staging.push_back({Buffer::scratch, rank.scratch_chunks});
      rank.scratch_chunks += chunks;
    }
    replace_steps(rank, [&](Dependency position, const Step& step) {
      return Replacement{position.lane,
                         is_fused(step) ? unfuse(step, staging[position.lane], memory, schedule.out_of_place)
                                        : std::vector{step}};
    });
  }
  return normalise_steps(schedule, GpuTarget::kLargestCount);
}

/// Gives the sends of each two-way lane of more than `longest` steps a lane of their own. Dependencies
/// between the two keep all steps in their order.
Schedule with_send_lanes(Schedule schedule, int longest) {
  for (Rank& rank : schedule.ranks) {
    std::vector<int> send_lane;
    for (int index = 0, count = static_cast<int>(rank.lanes.size()); index < count; ++index) {
      const Lane& lane = rank.lanes[index];
      const bool splits =
          std::ssize(lane.steps) > longest && lane.send_peer != kNoPeer && lane.recv_peer != kNoPeer;
      send_lane.push_back(splits ? static_cast<int>(rank.lanes.size()) : index);
      if (splits)
        rank.lanes.push_back({.send_peer = lane.send_peer, .channel = lane.channel, .line = lane.line});
    }
    replace_steps(rank, [&](Dependency position, const Step& step) {
      Replacement replacement{step.traits().sends ? send_lane[position.lane] : position.lane, {step}};
      // Normalising drops those of these waits that the order within a lane implies.
      if (position.step > 0)
        replacement.steps.insert(replacement.steps.begin(), {.after = {position.lane, position.step - 1}});
      return replacement;
    });
  }
  return normalise_steps(schedule, GpuTarget::kLargestCount);
}

/// A copy of a spare chunk onto itself changes nothing, but it ends with a barrier.
Schedule with_fenced_sends(Schedule schedule) {
  const Collective collective = schedule.collective();
  for (int id = 0; id < schedule.rank_count(); ++id) {
    std::set<std::pair<int, int>> unfenced;
    for (const Dependency send : find_unfenced_sends(schedule, collective, id))
      unfenced.emplace(send.lane, send.step);
    if (unfenced.empty()) continue;
    const ChunkRef spare{Buffer::scratch, schedule.ranks[id].scratch_chunks++};
    replace_steps(schedule.ranks[id], [&](Dependency position, const Step& step) {
      Replacement replacement{position.lane, {step}};
      if (unfenced.contains({position.lane, position.step}))
        replacement.steps.emplace_back(part_of(step, StepType::cpy, spare, spare)).count = 1;
      return replacement;
    });
  }
  return normalise_steps(schedule, GpuTarget::kLargestCount);
}

bool fits(const Schedule& schedule, int steps_per_lane) {
  return std::ranges::all_of(schedule.ranks, [&](const Rank& rank) {
    return std::ranges::all_of(rank.lanes,
                               [&](const Lane& lane) { return std::ssize(lane.steps) <= steps_per_lane; });
  });
}

}  // namespace

bool is_fused(const Step& step) { return step.traits().receives && step.type != StepType::r; }

std::vector<Dependency> find_unfenced_sends(const Schedule& schedule, const Collective& collective,
                                            int rank) {
  if (schedule.protocol != "LL") return {};
  const std::vector<Lane>& lanes = schedule.ranks[rank].lanes;
  const RankMemory memory = shared_memory_of(schedule, collective, rank);
  const auto writes = [&](const Step& step) { return step.traits().writes_dst && !memory.is_idle(step); };
  std::vector<bool> written(memory.cells());
  for (const Lane& lane : lanes) {
    for (const Step& step : lane.steps) {
      if (writes(step)) std::fill_n(written.begin() + memory.cell(step.dst), step.count, true);
    }
  }
  const auto reads_written = [&](const Step& send) {
    const auto first = written.begin() + memory.cell(send.src);
    return std::count(first, first + send.count, true) > 0;
  };

  // Every other step has a barrier, so only the next of the lane, or another lane, can overtake a send.
  const auto overtakes = [&](const Step& next, const Step& send) {
    if (!writes(next) || next.after) return false;
    const int distance = memory.cell(next.dst) - memory.cell(send.src);
    const bool same_threads = next.type == StepType::r && distance == 0 && next.count == send.count;
    return !same_threads && distance > -next.count && distance < send.count;
  };
  std::vector<Dependency> sends;
  for (int lane = 0; lane < std::ssize(lanes); ++lane) {
    const std::vector<Step>& steps = lanes[lane].steps;
    for (int position = 0; position < std::ssize(steps); ++position) {
      const Step& step = steps[position];
      if (step.type != StepType::s) continue;
      if ((step.awaited && reads_written(step)) ||
          (position + 1 < std::ssize(steps) && overtakes(steps[position + 1], step)))
        sends.push_back({lane, position});
    }
  }
  return sends;
}

Schedule with_rccl_steps(const Schedule& schedule, int steps_per_lane) {
  const Schedule unfused = without_fused_steps(schedule);
  Schedule result = with_fenced_sends(unfused);
  if (fits(result, steps_per_lane)) return result;
  // Fences can double a lane.
  return with_fenced_sends(with_send_lanes(unfused, steps_per_lane / 2));
}

}  // namespace collc
