#include "compiler/export/gpu_steps.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "compiler/export/gpu_target.h"

namespace collc {
namespace {

/// Rewrites one rank. Waits are first resolved to real steps, and then spelled out again with nops.
class RankNormaliser {
 public:
  RankNormaliser(const Rank& rank, int largest_count) : largest_count_(largest_count) {
    for (const Lane& lane : rank.lanes) lanes_.push_back(lane);
    if (!rank.copies.empty()) add_copy_lane(rank.copies);
  }

  std::vector<Lane> run() {
    std::vector<Lane> result;
    std::vector<std::vector<Dependency>> moved_to;  // by old lane and step
    for (int lane = 0; lane < std::ssize(lanes_); ++lane) {
      Lane rewritten = rewrite(lane, static_cast<int>(result.size()), moved_to.emplace_back());
      if (!rewritten.steps.empty()) result.push_back(std::move(rewritten));
    }
    for (Lane& lane : result) {
      for (Step& step : lane.steps) {
        if (!step.after) continue;
        step.after = moved_to[step.after.lane][step.after.step];
        result[step.after.lane].steps[step.after.step].awaited = true;
      }
    }
    return result;
  }

 private:
  /// By lane: the last step to wait for.
  using Latest = std::map<int, int>;

  static bool is_real(const Step& step) { return step.type != StepType::nop && step.count > 0; }

  void add_copy_lane(const std::vector<InitialCopy>& copies) {
    Lane lane;
    for (const InitialCopy& copy : copies) {
      const ChunkRef src{Buffer::input, copy.input_index};
      const ChunkRef dst{Buffer::output, copy.output_index};
      Step* last = lane.steps.empty() ? nullptr : &lane.steps.back();
      if (last != nullptr && last->src + last->count == src && last->dst + last->count == dst) {
        ++last->count;
      } else {
        lane.steps.push_back({.type = StepType::cpy, .src = src, .dst = dst, .count = 1, .line = copy.line});
      }
    }
    after_copies_ = {static_cast<int>(lanes_.size()), static_cast<int>(lane.steps.size()) - 1};
    lanes_.push_back(std::move(lane));
  }

  /// Waiting for a nop is waiting for what it waits for, and for the real step before it.
  void resolve(Dependency awaited, Latest& latest) {
    for (std::vector<Dependency> pending{awaited}; !pending.empty();) {
      Dependency next = pending.back();
      pending.pop_back();
      const std::vector<Step>& steps = lanes_[next.lane].steps;
      for (; next.step >= 0 && !is_real(steps[next.step]) && expanded_.emplace(next.lane, next.step).second;
           --next.step) {
        if (steps[next.step].after) pending.push_back(steps[next.step].after);
      }
      if (next.step >= 0 && is_real(steps[next.step]))
        latest[next.lane] = std::max(latest[next.lane], next.step);
    }
  }

  Lane rewrite(int index, int new_index, std::vector<Dependency>& moved_to) {
    const Lane& old = lanes_[index];
    Lane lane{.id = new_index, .channel = old.channel, .line = old.line};
    expanded_.clear();
    Latest wanted;
    Latest awaited;
    if (after_copies_) wanted[after_copies_.lane] = after_copies_.step;

    for (const Step& step : old.steps) {
      if (step.after) resolve(step.after, wanted);
      if (is_real(step)) {
        std::vector<Dependency> waits;
        for (const auto& [other, last] : std::exchange(wanted, {})) {
          const auto [known, is_new] = awaited.try_emplace(other, last);
          if (other != index && (is_new || last > known->second))
            waits.push_back({other, known->second = last});
        }
        append(step, waits, lane.steps);
      }
      moved_to.push_back({new_index, static_cast<int>(lane.steps.size()) - 1});
    }
    if (lane.uses(&StepTraits::sends)) lane.send_peer = old.send_peer;
    if (lane.uses(&StepTraits::receives)) lane.recv_peer = old.recv_peer;
    return lane;
  }

  /// The loaders merge neighbouring `re` steps with one destination. A copy onto itself keeps them apart.
  static bool would_merge_badly(const Step& step, const std::vector<Step>& steps) {
    const auto merges = [&](const Step& other) {
      return other.type == StepType::re && other.dst == step.dst;
    };
    const auto chain = std::find_if_not(steps.rbegin(), steps.rend(), merges) - steps.rbegin();
    return step.type == StepType::re && chain > 0 &&
           (chain >= GpuTarget::kLongestReduceChain || steps.back().count != step.count);
  }

  void append(const Step& whole, std::span<const Dependency> waits, std::vector<Step>& steps) const {
    const auto push = [&](Step step) {
      step.id = static_cast<int>(steps.size());
      step.line = whole.line;
      step.source_line = whole.source_line;
      if (!waits.empty()) step.after = waits[0];
      waits = waits.subspan(waits.empty() ? 0 : 1);
      steps.push_back(step);
    };
    while (waits.size() > 1) push({.type = StepType::nop, .dst = {Buffer::output}});
    const ChunkRef src = whole.traits().reads_src ? whole.src : whole.dst;
    const ChunkRef dst = whole.traits().writes_dst ? whole.dst : whole.src;
    for (int done = 0; done < whole.count; done += largest_count_) {
      const Step piece{.type = whole.type,
                       .src = src + done,
                       .dst = dst + done,
                       .count = std::min(largest_count_, whole.count - done)};
      if (would_merge_badly(piece, steps))
        push({.type = StepType::cpy, .src = piece.dst, .dst = piece.dst, .count = 1});
      push(piece);
    }
  }

  int largest_count_;
  std::vector<Lane> lanes_;
  Dependency after_copies_;
  std::set<std::pair<int, int>> expanded_;  ///< nops already resolved for the lane at hand
};

}  // namespace

Schedule normalise_steps(const Schedule& schedule, int largest_count) {
  Schedule result = schedule;
  result.channels = 1;
  for (Rank& rank : result.ranks) {
    rank.lanes = RankNormaliser(rank, largest_count).run();
    rank.copies.clear();
    for (const Lane& lane : rank.lanes) result.channels = std::max(result.channels, lane.channel + 1);
  }
  return result;
}

}  // namespace collc
