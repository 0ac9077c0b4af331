#include "compiler/lower/buffers.h"

#include <algorithm>
#include <map>

namespace collc {

class BufferPass::RankPass {
 public:
  RankPass(BufferPass& pass, int rank, int spare_lane)
      : flow_(pass.flow_),
        rank_(rank),
        versions_(pass.versions_),
        own_(versions_.of_rank(rank)),
        uses_(own_.ids.size()),
        assignment_(flow_.collective, versions_, rank, pass.placement_, pass.tables_),
        spare_lane_(spare_lane) {}

  std::vector<Instruction> run(const std::vector<Operation>& operations) {
    find_uses();
    place_inputs();
    settle_in_spare_lane();
    for (const Operation& operation : operations) lower(operation);
    settle_in_spare_lane();
    untangle();
    return std::move(instructions_);
  }

  int scratch_chunks() { return assignment_.scratch().size(); }

 private:
  using VersionIds = std::vector<VersionId>;

  struct Use {
    int reads_left = 0;
    int largest_message = kNoTransfer;  ///< that carries it away
    int position = 0;                   ///< in that message, counted in versions
    int offset = 0;                     ///< in that message, counted in chunks
  };

  Use& use(VersionId version) { return uses_[version - own_.ids.begin]; }

  VersionIds sent(int transfer) const {
    const std::span<const VersionId> all = versions_.sent(transfer);
    return {all.begin(), all.end()};
  }

  VersionIds column(int transfer, VersionId Arrival::*part) const {
    const std::span<const Arrival> arrivals = versions_.arrivals(transfer);
    VersionIds versions(arrivals[0].*part == kNoVersion ? 0 : arrivals.size());
    for (std::size_t i = 0; i < versions.size(); ++i) versions[i] = arrivals[i].*part;
    return versions;
  }

  int size_of(std::span<const VersionId> versions) const {
    int size = 0;
    for (const VersionId version : versions) size += versions_[version].size;
    return size;
  }

  void find_uses() {
    for (const int index : own_.transfers) {
      const Transfer& transfer = flow_.transfers[index];
      if (transfer.to == rank_) {
        for (const VersionId operand : column(index, &Arrival::operand)) ++use(operand).reads_left;
      }
      if (transfer.from != rank_) continue;
      int position = 0;
      int offset = 0;
      for (const VersionId version : versions_.sent(index)) {
        Use& known = use(version);
        ++known.reads_left;
        const int largest =
            known.largest_message == kNoTransfer ? 0 : flow_.transfers[known.largest_message].size;
        if (!transfer.is_local() && transfer.size > largest)
          known = {known.reads_left, index, position, offset};
        ++position;
        offset += versions_[version].size;
      }
    }
  }

  void place_inputs() {
    for (VersionId version = own_.ids.begin; version < own_.ids.end; ++version) {
      if (versions_[version].maker == kNoTransfer &&
          (use(version).reads_left > 0 || assignment_.is_final(version)))
        assignment_.put(version, assignment_.input_location(version));
    }
  }

  void lower(const Operation& operation) {
    const Transfer& transfer =
        flow_.transfers[operation.receive != kNoTransfer ? operation.receive : operation.send];
    lane_ = operation.lane;
    channel_ = transfer.channel;
    line_ = transfer.line;
    assignment_.scratch().advance_to(operation.level);
    VersionIds touched;
    Instruction instruction{operation.receive == kNoTransfer ? send(operation.send, touched)
                            : transfer.is_local()            ? add_own_term(operation.receive, touched)
                                                             : receive(operation, touched),
                            lane_};
    instruction.step.count = transfer.size;
    instruction.step.source_line = line_;
    if (operation.receive != kNoTransfer) instruction.rounds[0] = transfer.round;
    if (operation.send != kNoTransfer) {
      instruction.rounds[1] = flow_.transfers[operation.send].round;
      if (const auto region = regions_.extract(operation.send))
        assignment_.reserve(region.mapped(), versions_.sent(operation.send), false);
    }
    instructions_.push_back(instruction);
    settle(std::move(touched));
  }

  ChunkRef read(const VersionIds& versions, VersionIds& touched) {
    const ChunkRef first = line_up(versions);
    for (const VersionId version : versions) --use(version).reads_left;
    touched.insert(touched.end(), versions.begin(), versions.end());
    return first;
  }

  void write(const VersionIds& versions, ChunkRef first, VersionIds& touched) {
    for (const VersionId version : versions) {
      assignment_.put(version, first);
      first = first + versions_[version].size;
    }
    touched.insert(touched.end(), versions.begin(), versions.end());
  }

  Step send(int transfer, VersionIds& touched) {
    const ChunkRef src = read(sent(transfer), touched);
    return {.type = StepType::s, .src = src, .dst = src};
  }

  Step receive(const Operation& operation, VersionIds& touched) {
    const VersionIds operands = column(operation.receive, &Arrival::operand);
    const VersionIds results = column(operation.receive, &Arrival::result);
    const bool passes_on = operation.send != kNoTransfer;
    for (const VersionId result : results) use(result).reads_left -= passes_on ? 1 : 0;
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
  Step add_own_term(int transfer, VersionIds& touched) {
    const VersionIds own = sent(transfer);
    const VersionIds results = column(transfer, &Arrival::result);
    ChunkRef src = read(own, touched);
    ChunkRef dst = read(column(transfer, &Arrival::operand), touched);
    if (all_dead(own) && free_homes(results, own) == src) std::swap(src, dst);
    write(results, dst, touched);
    return {.type = StepType::re, .src = src, .dst = dst};
  }

  bool all_dead(const VersionIds& versions) {
    return std::ranges::all_of(
        versions, [&](VersionId v) { return use(v).reads_left == 0 && !assignment_.is_final(v); });
  }

  ChunkRef choose_destination(const VersionIds& results, const VersionIds& operands, ChunkRef src) {
    const bool replaces_operands = !operands.empty() && all_dead(operands);
    if (const auto homes = free_homes(results, replaces_operands ? operands : VersionIds{})) return *homes;
    if (const auto planned = place_in_larger_message(results, true)) return *planned;
    if (replaces_operands && assignment_.is_writable(src)) return src;
    return assignment_.allocate(size_of(results), channel_);
  }

  /// The versions' homes, if they are consecutive, and empty but for what the same step consumes.
  std::optional<ChunkRef> free_homes(const VersionIds& versions, const VersionIds& consumed) const {
    const std::optional<ChunkRef> first = assignment_.home(versions[0]);
    for (int i = 0, offset = 0; first && i < std::ssize(versions); offset += versions_[versions[i++]].size) {
      if (assignment_.home(versions[i]) != *first + offset) return std::nullopt;
      const VersionId occupant = assignment_.occupant(*first + offset);
      if (occupant != kNoVersion && (consumed.empty() || occupant != consumed[i])) return std::nullopt;
    }
    return first;
  }

  /// If these will leave as part of a longer message,
  /// they can arrive in their place in it and need no packing.
  std::optional<ChunkRef> place_in_larger_message(const VersionIds& versions, bool may_reserve) {
    const Use& first = use(versions[0]);
    if (first.largest_message == kNoTransfer) return std::nullopt;
    const std::span<const VersionId> message = versions_.sent(first.largest_message);
    if (!std::ranges::equal(
            message.subspan(first.position, std::min(versions.size(), message.size() - first.position)),
            versions))
      return std::nullopt;
    auto region = regions_.find(first.largest_message);
    if (region == regions_.end()) {
      if (!may_reserve || message.size() == versions.size()) return std::nullopt;
      region =
          regions_.emplace(first.largest_message, assignment_.allocate(size_of(message), channel_)).first;
      assignment_.reserve(region->second, message, true);
    }
    return region->second + first.offset;
  }

  /// Where the versions lie one after another, after packing them if need be.
  ChunkRef line_up(const VersionIds& versions) {
    if (const auto found = assignment_.find(versions)) return *found;
    const std::optional<ChunkRef> planned = place_in_larger_message(versions, false);
    const ChunkRef first = planned ? *planned : assignment_.allocate(size_of(versions), channel_);
    const std::size_t batch = instructions_.size();
    for (int i = 0, offset = 0; i < std::ssize(versions); offset += versions_[versions[i++]].size) {
      if (assignment_.occupant(first + offset) != versions[i]) copy(versions[i], first + offset, batch);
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
        last.count += versions_[version].size;
        return;
      }
    }
    instructions_.push_back({{.type = StepType::cpy,
                              .src = src,
                              .dst = dst,
                              .count = versions_[version].size,
                              .source_line = line_},
                             lane_});
  }

  /// Brings final versions home where there is room and drops dead ones, each of which can make more room.
  void settle(VersionIds pending) {
    std::vector<ChunkRef> vacated;
    while (!pending.empty()) {
      const std::size_t batch = instructions_.size();
      for (const VersionId version : pending) {
        if (!is_away(version)) continue;
        const ChunkRef home = assignment_.home(version).value();
        if (assignment_.occupant(home) == kNoVersion) copy(version, home, batch);
      }
      for (const VersionId version : pending) {
        if (use(version).reads_left == 0 && !is_away(version)) assignment_.discard(version, vacated);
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
    settle(own_.outputs);
  }

  /// In place, final versions can lie in each other's homes.
  /// One steps aside, and the rest of its cycle follow.
  void untangle() {
    for (const VersionId version : own_.outputs) {
      if (!is_away(version)) continue;
      const ChunkRef home = assignment_.home(version).value();
      const VersionId blocker = assignment_.occupant(home);
      const ChunkRef aside = assignment_.allocate(versions_[blocker].size, channel_);
      copy(blocker, aside, instructions_.size());
      assignment_.vacate(home);
      settle({version});
    }
  }

  const Dataflow& flow_;
  int rank_;
  const Versions& versions_;
  const Versions::OfRank& own_;
  std::vector<Use> uses_;
  BufferAssignment assignment_;
  int spare_lane_;
  std::map<int, ChunkRef> regions_;  ///< scratch reserved for a later message
  std::vector<Instruction> instructions_;
  int lane_ = 0;  ///< this and the next two: of the operation at hand
  int channel_ = 0;
  int line_ = 0;
};

BufferPass::BufferPass(const Dataflow& flow, const Versions& versions, Placement placement)
    : flow_(flow),
      versions_(versions),
      placement_(placement),
      tables_{std::vector<BufferAssignment::Copies>(versions.size())} {}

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
