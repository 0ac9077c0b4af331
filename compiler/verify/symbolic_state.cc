#include "compiler/verify/symbolic_state.h"

#include <algorithm>
#include <limits>

#include "compiler/support/hash.h"

namespace collc {
namespace {

std::uint32_t saturating_sum(std::uint32_t a, std::uint32_t b) {
  return a + std::min(b, std::numeric_limits<std::uint32_t>::max() - a);
}

}  // namespace

Fingerprint& Fingerprint::operator+=(const Fingerprint& other) {
  sum += other.sum;
  count = saturating_sum(count, other.count);
  return *this;
}

SymbolicState::SymbolicState(const WaitGraph& graph, Placement placement, InitialCopies copies) {
  const Schedule& schedule = graph.schedule();
  const Collective collective = schedule.collective();
  first_cell_ = {0};
  first_input_ = {kUninitialised + 1};
  for (int rank = 0; rank < schedule.rank_count(); ++rank) {
    first_cell_.push_back(first_cell_.back() +
                          memories_.emplace_back(schedule, collective, rank, placement).cells());
    first_input_.push_back(first_input_.back() + collective.input_size(rank));
  }
  cells_.resize(first_cell_.back());
  for (int rank = 0; rank < schedule.rank_count(); ++rank) {
    for (int index = 0; index < collective.input_size(rank); ++index) {
      cells_[cell(rank, {Buffer::input, index})].value = input(rank, index);
    }
    if (copies == InitialCopies::skip) continue;
    for (const InitialCopy& copy : schedule.ranks[rank].copies) {
      cells_[cell(rank, {Buffer::output, copy.output_index})] =
          cells_[cell(rank, {Buffer::input, copy.input_index})];
    }
  }
  run(graph);
}

void SymbolicState::run(const WaitGraph& graph) {
  const StepNumbers& numbers = graph.numbers();
  std::vector<Value> sent;
  std::vector<int> first_sent(numbers.size());
  for (const Node node : graph.order()) {
    const Step& step = numbers.step(node);
    const StepTraits& does = step.traits();
    const int rank = numbers.rank(node);
    if (step.type == StepType::nop || memories_[rank].is_idle(step)) continue;
    first_sent[node] = static_cast<int>(sent.size());
    for (int i = 0; i < step.count; ++i) {
      Value value = does.receives ? sent[first_sent[graph.waits(node).message] + i] : kUninitialised;
      if (does.reads_dst) value = read(cell(rank, step.dst + i), node);
      if (does.reads_src) {
        const Value operand = read(cell(rank, step.src + i), node);
        value = does.reduces() ? add(value, operand, node) : operand;
      }
      if (does.writes_dst) cells_[cell(rank, step.dst + i)] = {value, node};
      if (does.sends) sent.push_back(value);
    }
  }
}

Value SymbolicState::store(const Sum& sum) {
  sums_.push_back(sum);
  return first_input_.back() + static_cast<Value>(sums_.size()) - 1;
}

Value SymbolicState::read(std::size_t cell, Node step) {
  if (cells_[cell].value != kUninitialised) return cells_[cell].value;
  return store({fingerprint(kUninitialised), 0, kUninitialised, kUninitialised, step});
}

Value SymbolicState::add(Value left, Value right, Node step) {
  Fingerprint both = fingerprint(left);
  both += fingerprint(right);
  return store({both, scramble(shape(left) + shape(right)), left, right, step});
}

Fingerprint SymbolicState::fingerprint(Value value) const {
  if (is_sum(value)) return sum(value).fingerprint;
  Fingerprint print{.sum = hash_with(1, value), .count = 1};
  print.sum = print.sum << 64 | hash_with(2, value);
  return print;
}

std::uint64_t SymbolicState::shape(Value value) const {
  return is_sum(value) ? sum(value).shape : hash_with(3, value);
}

SymbolicState::Input SymbolicState::origin(Value value) const {
  const int rank = static_cast<int>(std::ranges::upper_bound(first_input_, value) - first_input_.begin()) - 1;
  return {rank, value - first_input_[rank]};
}

std::map<Value, std::uint32_t> SymbolicState::terms(Value value) const {
  // A sum is newer than its terms, so taking the newest first expands each only once.
  std::map<Value, std::uint32_t> times{{value, 1}};
  while (is_sum(times.rbegin()->first)) {
    const auto newest = times.extract(std::prev(times.end()));
    const Sum& parts = sum(newest.key());
    times[parts.left] = saturating_sum(times[parts.left], newest.mapped());
    if (!parts.is_trace()) times[parts.right] = saturating_sum(times[parts.right], newest.mapped());
  }
  return times;
}

std::vector<std::vector<Range>> SymbolicState::ranks_in(const std::vector<Value>& values) const {
  std::vector<std::vector<Range>> in_sums;
  const auto in = [&](Value value) -> std::vector<Range> {
    if (is_sum(value)) return in_sums[value - first_input_.back()];
    if (value == kUninitialised) return {};
    return {{origin(value).rank, origin(value).rank + 1}};
  };
  in_sums.reserve(sums_.size());
  for (const Sum& parts : sums_) in_sums.push_back(union_of(in(parts.left), in(parts.right)));
  std::vector<std::vector<Range>> ranks(values.size());
  std::ranges::transform(values, ranks.begin(), in);
  return ranks;
}

Node SymbolicState::doubler_of(Value value, Value term) const {
  std::vector<std::uint32_t> times(value + 1 - first_input_.back());
  const auto times_in = [&](Value part) -> std::uint32_t {
    return is_sum(part) ? times[part - first_input_.back()] : part == term ? 1 : 0;
  };
  for (std::size_t i = 0; i < times.size(); ++i) {
    times[i] = saturating_sum(times_in(sums_[i].left), times_in(sums_[i].right));
  }
  for (;;) {
    const Sum& parts = sum(value);
    if (times_in(parts.left) < 2 && times_in(parts.right) < 2) return parts.step;
    value = times_in(parts.left) >= 2 ? parts.left : parts.right;
  }
}

Node SymbolicState::reader_of_nothing(Value value) const {
  std::vector<bool> seen(sums_.size());
  for (std::vector<Value> pending{value}; !pending.empty();) {
    const Value next = pending.back();
    pending.pop_back();
    if (!is_sum(next) || seen[next - first_input_.back()]) continue;
    seen[next - first_input_.back()] = true;
    if (sum(next).is_trace()) return sum(next).step;
    pending.insert(pending.end(), {sum(next).left, sum(next).right});
  }
  return kNoNode;
}

}  // namespace collc
