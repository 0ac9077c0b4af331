// Orders steps that touch the same chunk, and each round after the one before.
#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <memory>
#include <unordered_map>

#include "compiler/lower/passes.h"

namespace collc {
namespace {

class DependencyPass {
 public:
  DependencyPass(const std::vector<Instruction>& instructions, Rank& rank)
      : instructions_(instructions), lanes_(rank.lanes), known_in_lane_(rank.lanes.size()) {
    cells_[0].resize(rank.input_chunks);
    cells_[1].resize(rank.output_chunks);
    cells_[2].resize(rank.scratch_chunks);
    placed_.reserve(instructions.size());
  }

  void run() {
    for (const Instruction& instruction : instructions_) {
      const Step& step = instruction.step;
      const int index = static_cast<int>(placed_.size());
      wanted_.clear();
      for (int i = 0; step.traits().reads_src && i < step.count; ++i) read(index, step.src + i);
      for (int i = 0; step.traits().writes_dst && i < step.count; ++i) write(index, step.dst + i);
      for (const int round : instruction.rounds) {
        if (round != kNoRound) enter_round(index, round);
      }
      place(instruction, essential_waits(instruction.lane));
    }
  }

 private:
  /// For each other lane, the last instruction known to have finished.
  /// Shared until it changes; null is nothing.
  using Knowledge = std::shared_ptr<const std::vector<int>>;

  struct Cell {
    int writer = -1;
    boost::container::small_vector<int, 2> readers;
  };
  struct Rounds {
    int round = kNoRound;
    std::vector<int> members;
    std::vector<int> before;  ///< finishing these finishes the previous round
  };
  struct Placed {
    Dependency position;
    Knowledge known;
  };

  Cell& cell(ChunkRef location) { return cells_[static_cast<int>(location.buffer)][location.offset]; }

  void want(int index) {
    if (index >= 0 && (wanted_.empty() || wanted_.back() != index)) wanted_.push_back(index);
  }

  void read(int index, ChunkRef location) {
    want(cell(location).writer);
    cell(location).readers.push_back(index);
  }

  void write(int index, ChunkRef location) {
    Cell& target = cell(location);
    want(target.writer);
    for (const int reader : target.readers) want(reader);
    target.writer = index;
    target.readers.clear();
  }

  void enter_round(int index, int round) {
    constexpr std::size_t kFew = 2;
    Rounds& rounds = rounds_[lanes_[instructions_[index].lane].channel];
    if (rounds.round != round) rounds = {round, {}, std::move(rounds.members)};
    for (const int earlier : rounds.before) want(earlier);
    rounds.members.push_back(index);
    // Between two wide rounds, all waiting for all would be quadratic.
    // The rest wait for the first send instead.
    if (rounds.before.size() > kFew && instructions_[index].step.traits().sends) rounds.before = {index};
  }

  /// Latest first, since waiting for a late instruction often implies the earlier ones.
  std::vector<int> essential_waits(int lane) {
    std::erase_if(wanted_, [&](int index) { return instructions_[index].lane == lane; });
    std::ranges::sort(wanted_, std::greater());
    std::vector<int> waits;
    std::shared_ptr<std::vector<int>> known;
    for (const int index : wanted_) {
      const int other = instructions_[index].lane;
      if (const Knowledge& so_far = known_in_lane_[lane]; so_far && (*so_far)[other] >= index) continue;
      if (!known) {
        known = known_in_lane_[lane] ? std::make_shared<std::vector<int>>(*known_in_lane_[lane])
                                     : std::make_shared<std::vector<int>>(lanes_.size(), -1);
        known_in_lane_[lane] = known;
      }
      if (const Knowledge& implied = placed_[index].known) {
        std::transform(known->begin(), known->end(), implied->begin(), known->begin(),
                       [](int a, int b) { return std::max(a, b); });
      }
      (*known)[other] = index;
      waits.push_back(index);
    }
    return waits;
  }

  /// A step has room for one dependency. Nops before it carry the others.
  void place(const Instruction& instruction, std::vector<int> waits) {
    std::vector<Step>& steps = lanes_[instruction.lane].steps;
    do {
      Step step = instruction.step;
      if (waits.size() > 1)
        step = {.type = StepType::nop, .dst = {Buffer::output}, .source_line = step.source_line};
      step.id = static_cast<int>(steps.size());
      if (!waits.empty()) {
        step.after = placed_[waits.back()].position;
        lanes_[step.after.lane].steps[step.after.step].awaited = true;
        waits.pop_back();
      }
      steps.push_back(step);
    } while (!waits.empty());
    placed_.push_back({{instruction.lane, steps.back().id}, known_in_lane_[instruction.lane]});
  }

  const std::vector<Instruction>& instructions_;
  std::vector<Lane>& lanes_;
  std::vector<Knowledge> known_in_lane_;
  std::array<std::vector<Cell>, 3> cells_;
  std::unordered_map<int, Rounds> rounds_;  ///< by channel
  std::vector<Placed> placed_;
  std::vector<int> wanted_;
};

}  // namespace

void add_dependencies(const std::vector<Instruction>& instructions, Rank& rank) {
  DependencyPass(instructions, rank).run();
}

}  // namespace collc
