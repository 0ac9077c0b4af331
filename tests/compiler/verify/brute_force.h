// A second verifier for small schedules, as plain as can be: full reachability, and exact multisets.
// It spells out the step types and collectives again,
// so that it shares only the data model with the real one.
#pragma once

#include <algorithm>
#include <bitset>
#include <map>
#include <set>

#include "compiler/verify/verify.h"

namespace collc::test {

class BruteForce {
 public:
  static constexpr std::size_t kMostSteps = 512;

  explicit BruteForce(const Schedule& schedule) : schedule_(schedule), ranks_(schedule.rank_count()) {
    for_each_step(schedule, [&](StepId id, const Step&) { steps_.push_back(id); });
  }

  Verdict verdict() {
    if (!std::ranges::all_of(steps_, [&](StepId id) { return is_well_formed(id); }))
      return Verdict::malformed;
    if (!match()) return Verdict::unmatched;
    close_order();
    for (std::size_t a = 0; a < steps_.size(); ++a) {
      if (before_[a][a]) return Verdict::deadlock;
    }
    for (std::size_t a = 0; a < steps_.size(); ++a) {
      for (std::size_t b = 0; b < a; ++b) {
        if (!before_[a][b] && !before_[b][a] && conflict(steps_[a], steps_[b])) return Verdict::race;
      }
    }
    return result_is_right() ? Verdict::ok : Verdict::wrong_result;
  }

 private:
  using Address = std::tuple<int, char, int>;
  using Terms = std::multiset<std::pair<int, int>>;  // of (rank, input index); (-1, -1) is garbage

  bool is(StepId id, std::initializer_list<StepType> types) const {
    return std::ranges::count(types, schedule_.at(id).type) > 0;
  }
  bool sends(StepId id) const { return is(id, {StepType::s, StepType::rcs, StepType::rrs, StepType::rrcs}); }
  bool receives(StepId id) const {
    return is(id, {StepType::r, StepType::rcs, StepType::rrc, StepType::rrs, StepType::rrcs});
  }
  bool reads(StepId id) const { return !is(id, {StepType::r, StepType::rcs, StepType::nop}); }
  bool writes(StepId id) const { return !is(id, {StepType::s, StepType::rrs, StepType::nop}); }
  bool is_kind(std::initializer_list<CollectiveKind> kinds) const {
    return std::ranges::count(kinds, schedule_.kind) > 0;
  }
  const Lane& lane(StepId id) const { return schedule_.ranks[id.rank].lanes[id.lane]; }
  std::size_t number(StepId id) const { return std::ranges::find(steps_, id) - steps_.begin(); }

  bool is_small(Buffer buffer) const {
    return buffer == Buffer::input ? is_kind({CollectiveKind::allgather, CollectiveKind::gather})
                                   : is_kind({CollectiveKind::reduce_scatter, CollectiveKind::scatter});
  }
  int size(int rank, Buffer buffer) const {
    return buffer == Buffer::scratch ? schedule_.ranks[rank].scratch_chunks
                                     : schedule_.loop_chunks / (is_small(buffer) ? ranks_ : 1);
  }
  Address address(int rank, ChunkRef at) const {
    if (at.buffer == Buffer::scratch || !schedule_.in_place)
      return {rank, letter_of(at.buffer)[0], at.offset};
    return {rank, 'm', at.offset + (is_small(at.buffer) ? rank * size(rank, at.buffer) : 0)};
  }
  std::set<Address> addresses(StepId id, bool written) const {
    const Step& step = schedule_.at(id);
    std::set<Address> all;
    if (step.type == StepType::cpy && address(id.rank, step.src) == address(id.rank, step.dst)) return all;
    for (int i = 0; (written ? writes(id) : reads(id)) && i < step.count; ++i)
      all.insert(address(id.rank, (written ? step.dst : step.src) + i));
    return all;
  }
  static bool intersect(const std::set<Address>& a, const std::set<Address>& b) {
    return std::ranges::any_of(a, [&](const Address& each) { return b.contains(each); });
  }
  bool conflict(StepId a, StepId b) const {
    return a.rank == b.rank && (intersect(addresses(a, true), addresses(b, true)) ||
                                intersect(addresses(a, true), addresses(b, false)) ||
                                intersect(addresses(a, false), addresses(b, true)));
  }

  bool is_well_formed(StepId id) const {
    const Step& step = schedule_.at(id);
    const auto fits = [&](ChunkRef at) {
      return at.offset >= 0 && at.offset + step.count <= size(id.rank, at.buffer);
    };
    if ((reads(id) && !fits(step.src)) || (writes(id) && !fits(step.dst))) return false;
    if (addresses(id, true) != addresses(id, false) && intersect(addresses(id, true), addresses(id, false)))
      return false;
    if ((sends(id) && lane(id).send_peer < 0) || (receives(id) && lane(id).recv_peer < 0)) return false;
    return !step.after || schedule_.at({id.rank, step.after.lane, step.after.step}).awaited;
  }

  bool match() {
    std::map<std::array<int, 3>, std::array<std::vector<StepId>, 2>> connections;
    for (const StepId id : steps_) {
      if (sends(id)) connections[{id.rank, lane(id).send_peer, lane(id).channel}][0].push_back(id);
      if (receives(id)) connections[{lane(id).recv_peer, id.rank, lane(id).channel}][1].push_back(id);
    }
    for (const auto& [connection, ends] : connections) {
      if (ends[0].size() != ends[1].size()) return false;
      for (std::size_t k = 0; k < ends[0].size(); ++k) {
        if (schedule_.at(ends[0][k]).count != schedule_.at(ends[1][k]).count) return false;
        sender_[ends[1][k]] = ends[0][k];
      }
    }
    return true;
  }

  void close_order() {
    before_.resize(steps_.size());
    for (const StepId id : steps_) {
      const Dependency after = schedule_.at(id).after;
      if (id.step > 0) before_[number(id)].set(number(id) - 1);
      if (after) before_[number(id)].set(number({id.rank, after.lane, after.step}));
      if (receives(id)) before_[number(id)].set(number(sender_[id]));
    }
    for (std::size_t via = 0; via < steps_.size(); ++via) {
      for (std::bitset<kMostSteps>& earlier : before_) {
        if (earlier[via]) earlier |= before_[via];
      }
    }
  }

  Terms expected(int rank, int index) const {
    const int root = schedule_.root.value_or(0);
    const int block = schedule_.loop_chunks / ranks_;
    if (is_kind({CollectiveKind::broadcast})) return {{root, index}};
    if (is_kind({CollectiveKind::scatter})) return {{root, rank * block + index}};
    if (is_kind({CollectiveKind::allgather, CollectiveKind::gather})) return {{index / block, index % block}};
    if (is_kind({CollectiveKind::alltoall})) return {{index / block, rank * block + index % block}};
    Terms all;
    const int end = is_kind({CollectiveKind::scan})     ? rank + 1
                    : is_kind({CollectiveKind::exscan}) ? rank
                                                        : ranks_;
    for (int r = 0; r < end; ++r)
      all.emplace(r, is_kind({CollectiveKind::reduce_scatter}) ? rank * block + index : index);
    return all;
  }

  bool result_is_right() {
    std::map<Address, Terms> memory;
    const auto load = [&](const Address& at) {
      return memory.try_emplace(at, Terms{{-1, -1}}).first->second;
    };
    for (int rank = 0; rank < ranks_; ++rank) {
      for (int i = 0; i < size(rank, Buffer::input); ++i)
        memory[address(rank, {Buffer::input, i})] = {{rank, i}};
    }
    std::vector<StepId> order = steps_;
    std::ranges::sort(order, {}, [&](StepId id) { return before_[number(id)].count(); });
    std::map<std::pair<StepId, int>, Terms> sent;
    for (const StepId id : order) {
      const Step& step = schedule_.at(id);
      for (int i = 0; i < step.count; ++i) {
        Terms value = receives(id)             ? sent[{sender_[id], i}]
                      : is(id, {StepType::re}) ? load(address(id.rank, step.dst + i))
                                               : Terms{};
        if (reads(id)) value.merge(load(address(id.rank, step.src + i)));
        if (writes(id)) memory[address(id.rank, step.dst + i)] = value;
        sent[{id, i}] = value;
      }
    }
    for (int rank = 0; rank < ranks_; ++rank) {
      if (is_kind({CollectiveKind::reduce, CollectiveKind::gather}) && rank != schedule_.root) continue;
      if (is_kind({CollectiveKind::exscan}) && rank == 0) continue;
      for (int i = 0; i < size(rank, Buffer::output); ++i) {
        const Terms found = load(address(rank, {Buffer::output, i}));
        if (is_kind({CollectiveKind::barrier}) ? !std::ranges::includes(found, expected(rank, i))
                                               : found != expected(rank, i))
          return false;
      }
    }
    return true;
  }

  const Schedule& schedule_;
  int ranks_;
  std::vector<StepId> steps_;
  std::map<StepId, StepId> sender_;
  std::vector<std::bitset<kMostSteps>> before_;  ///< for each step, all that precede it
};

}  // namespace collc::test
