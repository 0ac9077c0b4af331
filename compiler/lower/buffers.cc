#include "compiler/lower/buffers.h"

#include <algorithm>
#include <map>

namespace collc {

class BufferPass::RankPass {
 public:
  RankPass(BufferPass& pass, int rank, int spare_lane)
      : flow_(pass.flow_),
        uses_(pass.uses_),
        reads_left_(pass.reads_left_),
        outputs_(flow_.outputs[rank]),
        assignment_(flow_, rank, pass.placement_, pass.copies_),
        spare_lane_(spare_lane) {}

  std::vector<Instruction> run(const std::vector<Operation>& operations) {
    shelve_inputs(operations);
    settle_in_spare_lane();
    for (const Operation& operation : operations) lower(operation);
    settle_in_spare_lane();
    untangle();
    return std::move(instructions_);
  }

  int scratch_chunks() { return assignment_.scratch().size(); }

 private:
  using Versions = std::vector<VersionId>;

  Versions column(int transfer, VersionId Move::*part) const {
    const std::span<const Move> moves = flow_.moves_of(flow_.transfers[transfer]);
    Versions versions(moves[0].*part == kNoVersion ? 0 : moves.size());
    for (std::size_t i = 0; i < versions.size(); ++i) versions[i] = moves[i].*part;
    return versions;
  }

  void shelve_inputs(const std::vector<Operation>& operations) {
    const auto shelve = [&](VersionId version) {
      if (version != kNoVersion && flow_.versions[version].is_input)
        assignment_.put(version, assignment_.input_location(version));
    };
    for (const Operation& operation : operations) {
      const bool only_sends = operation.receive == kNoTransfer;
      const Transfer& transfer = flow_.transfers[only_sends ? operation.send : operation.receive];
      for (const Move& move : flow_.moves_of(transfer)) {
        if (only_sends || transfer.is_local()) shelve(move.sent);
        if (!only_sends) shelve(move.operand);
      }
    }
    std::ranges::for_each(outputs_, shelve);
  }

  void lower(const Operation& operation) {
    const Transfer& transfer =
        flow_.transfers[operation.receive != kNoTransfer ? operation.receive : operation.send];
    lane_ = operation.lane;
    channel_ = transfer.channel;
    line_ = transfer.line;
    assignment_.scratch().advance_to(operation.level);
    Versions touched;
    Instruction instruction{operation.receive == kNoTransfer ? send(operation.send, touched)
                            : transfer.is_local()            ? add_own_term(operation.receive, touched)
                                                             : receive(operation, touched),
                            lane_};
    instruction.step.count = transfer.moves.size();
    instruction.step.source_line = line_;
    if (operation.receive != kNoTransfer) instruction.rounds[0] = transfer.round;
    if (operation.send != kNoTransfer) {
      instruction.rounds[1] = flow_.transfers[operation.send].round;
      if (const auto region = regions_.extract(operation.send))
        assignment_.reserve(region.mapped(), transfer.moves.size(), false);
    }
    instructions_.push_back(instruction);
    settle(std::move(touched));
  }

  ChunkRef read(const Versions& versions, Versions& touched) {
    const ChunkRef first = line_up(versions);
    for (const VersionId version : versions) --reads_left_[version];
    touched.insert(touched.end(), versions.begin(), versions.end());
    return first;
  }

  void write(const Versions& versions, ChunkRef first, Versions& touched) {
    for (int i = 0; i < std::ssize(versions); ++i) assignment_.put(versions[i], first + i);
    touched.insert(touched.end(), versions.begin(), versions.end());
  }

  Step send(int transfer, Versions& touched) {
    const ChunkRef src = read(column(transfer, &Move::sent), touched);
    return {.type = StepType::s, .src = src, .dst = src};
  }

  Step receive(const Operation& operation, Versions& touched) {
    const Versions operands = column(operation.receive, &Move::operand);
    const Versions results = column(operation.receive, &Move::result);
    const bool passes_on = operation.send != kNoTransfer;
    for (const VersionId result : results) reads_left_[result] -= passes_on ? 1 : 0;
    if (operands.empty()) {
      const ChunkRef dst = choose_destination(results, operands, {});
      write(results, dst, touched);
      return {.type = passes_on ? StepType::rcs : StepType::r, .src = dst, .dst = dst};
    }
    const ChunkRef src = read(operands, touched);
    if (passes_on && all_dead(results)) return {.type = StepType::rrs, .src = src, .dst = src};
    const ChunkRef dst = choose_destination(results, operands, src);
    write(results, dst, touched);
    return {.type = passes_on ? StepType::rrcs : StepType::rrc, .src = src, .dst = dst};
  }

  /// `re` adds into one of its operands. The running sum can always give way; the rank's own term is the
  /// better choice if it lies at home.
  Step add_own_term(int transfer, Versions& touched) {
    const Versions own = column(transfer, &Move::sent);
    const Versions results = column(transfer, &Move::result);
    ChunkRef src = read(own, touched);
    ChunkRef dst = read(column(transfer, &Move::operand), touched);
    if (all_dead(own) && free_homes(results, own) == src) std::swap(src, dst);
    write(results, dst, touched);
    return {.type = StepType::re, .src = src, .dst = dst};
  }

  bool all_dead(const Versions& versions) const {
    return std::ranges::all_of(versions,
                               [&](VersionId v) { return reads_left_[v] == 0 && !assignment_.is_final(v); });
  }

  ChunkRef choose_destination(const Versions& results, const Versions& operands, ChunkRef src) {
    const bool replaces_operands = !operands.empty() && all_dead(operands);
    if (const auto homes = free_homes(results, replaces_operands ? operands : Versions{})) return *homes;
    if (const auto planned = place_in_larger_message(results, true)) return *planned;
    if (replaces_operands && assignment_.is_writable(src)) return src;
    return assignment_.allocate(static_cast<int>(results.size()), channel_);
  }

  /// The versions' homes, if they are consecutive, and empty but for what the same step consumes.
  std::optional<ChunkRef> free_homes(const Versions& versions, const Versions& consumed) const {
    const std::optional<ChunkRef> first = assignment_.home(versions[0]);
    for (int i = 0; first && i < std::ssize(versions); ++i) {
      if (assignment_.home(versions[i]) != *first + i) return std::nullopt;
      const VersionId occupant = assignment_.occupant(*first + i);
      if (occupant != kNoVersion && (consumed.empty() || occupant != consumed[i])) return std::nullopt;
    }
    return first;
  }

  /// If these will leave as part of a longer message,
  /// they can arrive in their place in it and need no packing.
  std::optional<ChunkRef> place_in_larger_message(const Versions& versions, bool may_reserve) {
    const VersionUse& use = uses_[versions[0]];
    if (use.largest_message == kNoTransfer) return std::nullopt;
    const std::span<const Move> message = flow_.moves_of(flow_.transfers[use.largest_message]);
    const std::span<const Move> part =
        message.subspan(use.position, std::min(versions.size(), message.size() - use.position));
    if (!std::ranges::equal(part, versions, {}, &Move::sent)) return std::nullopt;
    auto region = regions_.find(use.largest_message);
    if (region == regions_.end()) {
      if (!may_reserve || message.size() == versions.size()) return std::nullopt;
      region =
          regions_
              .emplace(use.largest_message, assignment_.allocate(static_cast<int>(message.size()), channel_))
              .first;
      assignment_.reserve(region->second, static_cast<int>(message.size()), true);
    }
    return region->second + use.position;
  }

  /// Where the versions lie one after another, after packing them if need be.
  ChunkRef line_up(const Versions& versions) {
    if (const auto found = assignment_.find(versions)) return *found;
    const std::optional<ChunkRef> planned = place_in_larger_message(versions, false);
    const ChunkRef first =
        planned ? *planned : assignment_.allocate(static_cast<int>(versions.size()), channel_);
    const std::size_t batch = instructions_.size();
    for (int i = 0; i < std::ssize(versions); ++i) {
      if (assignment_.occupant(first + i) != versions[i]) copy(versions[i], first + i, batch);
    }
    return first;
  }

  /// Extends the last copy if it is at or after `batch`, and this one continues it.
  void copy(VersionId version, ChunkRef dst, std::size_t batch) {
    const ChunkRef src = assignment_.find({&version, 1}).value();
    assignment_.put(version, dst);
    if (instructions_.size() > batch) {
      Step& last = instructions_.back().step;
      if (last.src + last.count == src && last.dst + last.count == dst) {
        ++last.count;
        return;
      }
    }
    instructions_.push_back(
        {{.type = StepType::cpy, .src = src, .dst = dst, .count = 1, .source_line = line_}, lane_});
  }

  /// Brings final versions home where there is room and drops dead ones, each of which can make more room.
  void settle(Versions pending) {
    std::vector<ChunkRef> vacated;
    while (!pending.empty()) {
      const std::size_t batch = instructions_.size();
      for (const VersionId version : pending) {
        if (!is_away(version)) continue;
        const ChunkRef home = assignment_.home(version).value();
        if (assignment_.occupant(home) == kNoVersion) copy(version, home, batch);
      }
      for (const VersionId version : pending) {
        if (reads_left_[version] == 0 && !is_away(version)) assignment_.discard(version, vacated);
      }
      pending.clear();
      for (const ChunkRef location : vacated) {
        if (const VersionId owner = assignment_.final_at(location); owner != kNoVersion)
          pending.push_back(owner);
      }
      vacated.clear();
    }
  }

  /// Final and already made, but not at home.
  bool is_away(VersionId version) const {
    return assignment_.is_final(version) &&
           assignment_.occupant(assignment_.home(version).value()) != version &&
           assignment_.find({&version, 1});
  }

  void settle_in_spare_lane() {
    lane_ = spare_lane_;
    line_ = 0;
    settle(outputs_);
  }

  /// In place, final versions can lie in each other's homes.
  /// One steps aside, and the rest of its cycle follow.
  void untangle() {
    for (const VersionId version : outputs_) {
      if (!is_away(version)) continue;
      const ChunkRef home = assignment_.home(version).value();
      const VersionId blocker = assignment_.occupant(home);
      const ChunkRef aside = assignment_.allocate(1, channel_);
      copy(blocker, aside, instructions_.size());
      assignment_.vacate(home);
      settle({version});
    }
  }

  const Dataflow& flow_;
  const std::vector<VersionUse>& uses_;
  std::vector<int>& reads_left_;
  const Versions& outputs_;
  BufferAssignment assignment_;
  int spare_lane_;
  std::map<int, ChunkRef> regions_;  ///< scratch reserved for a later message
  std::vector<Instruction> instructions_;
  int lane_ = 0;  ///< this and the next two: of the operation at hand
  int channel_ = 0;
  int line_ = 0;
};

BufferPass::BufferPass(const Dataflow& flow, const std::vector<VersionUse>& uses, Placement placement)
    : flow_(flow), uses_(uses), placement_(placement), reads_left_(uses.size()), copies_(uses.size()) {
  std::ranges::transform(uses, reads_left_.begin(), &VersionUse::reads);
}

std::vector<Instruction> BufferPass::run(int id, const std::vector<Operation>& operations, Rank& rank) {
  const int spare_lane = static_cast<int>(rank.lanes.size());
  RankPass pass(*this, id, spare_lane);
  std::vector<Instruction> instructions = pass.run(operations);
  rank.scratch_chunks = pass.scratch_chunks();
  if (std::ranges::count(instructions, spare_lane, &Instruction::lane) > 0)
    rank.lanes.push_back({.id = spare_lane});
  return instructions;
}

}  // namespace collc
