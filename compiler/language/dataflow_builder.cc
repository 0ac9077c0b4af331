#include "compiler/language/dataflow_builder.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/language/datum.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

/// "the contribution of rank 3", "the contributions of ranks 1 to 3".
std::string name_contributions(const boost::dynamic_bitset<>& set) {
  std::vector<int> ranks;
  for (auto rank = set.find_first(); rank != boost::dynamic_bitset<>::npos; rank = set.find_next(rank)) {
    ranks.push_back(static_cast<int>(rank));
  }
  return fmt::format("the contribution{0} of rank{0} {1}", ranks.size() > 1 ? "s" : "", listed(ranks));
}

}  // namespace

DataflowBuilder::DataflowBuilder(Collective collective, const Budget& budget)
    : flow_{std::move(collective)},
      budget_(budget),
      chunk_count_(flow_.collective.chunk_count()),
      slots_(flow_.collective.ranks()) {}

std::string DataflowBuilder::name_chunk(int chunk) const {
  const Collective& collective = flow_.collective;
  const int block = chunk / collective.block_chunks();
  if (collective.kind() == CollectiveKind::alltoall) {
    return fmt::format("chunk {} of block({}, {})", chunk, block / collective.ranks(),
                       block % collective.ranks());
  }
  return has_rank_blocks(collective.kind()) ? fmt::format("chunk {} of block({})", chunk, block)
                                            : fmt::format("chunk {}", chunk);
}

void DataflowBuilder::select(const std::vector<std::int64_t>& chunks, Origin origin) {
  origin_ = origin;
  for (const std::int64_t chunk : chunks) {
    if (chunk >= 0 && chunk < chunk_count_) continue;
    throw ProgramFault(fmt::format("there is no chunk {}: the chunks are 0 to {}", chunk, chunk_count_ - 1));
  }
  selected_.assign(chunks.begin(), chunks.end());
  if (chunks.size() < 2) return;
  std::ranges::sort(selected_);
  if (const auto twin = std::ranges::adjacent_find(selected_); twin != selected_.end()) {
    throw ProgramFault(fmt::format("{} is listed twice", name_chunk(*twin)));
  }
  // Consecutive chunks travel in the order of the buffers. Any others keep the order that the program chose.
  if (selected_.back() - selected_.front() >= std::ssize(selected_))
    selected_.assign(chunks.begin(), chunks.end());
}

DataflowBuilder::Slot& DataflowBuilder::slot(int rank, int chunk) {
  const auto [found, is_new] = slots_[rank].try_emplace(chunk);
  if (is_new && flow_.collective.input_index(rank, chunk)) {
    found->second.now = {static_cast<VersionId>(flow_.versions.size()), rank};
    flow_.versions.push_back({chunk, true});
  }
  return found->second;
}

const DataflowBuilder::Held& DataflowBuilder::require(int rank, int chunk, std::string_view purpose) {
  const Slot& found = slot(rank, chunk);
  if (found.now.version != kNoVersion) return found.now;
  throw ProgramFault(
      fmt::format("rank {} does not hold {}, so it cannot {} it{}", rank, name_chunk(chunk), purpose,
                  found.pending >= 0 ? "; a round reads what ranks held before it began" : ""));
}

DataflowBuilder::RankSet DataflowBuilder::contributors(const Held& held) const {
  return held.contributors ? *held.contributors : RankSet(slots_.size()).set(held.only_contributor);
}

void DataflowBuilder::begin_transfer(int from, int to) {
  const int first = static_cast<int>(flow_.moves.size());
  if (first + std::ssize(selected_) > budget_.chunk_moves) {
    throw ProgramFault(
        fmt::format("the program moves more than the limit of {}", counted(budget_.chunk_moves, "chunk")));
  }
  const int channel =
      dense_channels_.try_emplace(channel_, static_cast<int>(dense_channels_.size())).first->second;
  flow_.channels = static_cast<int>(dense_channels_.size());
  if (flow_.channels > limits::kChannels) {
    throw ProgramFault(
        fmt::format("the program uses more than the limit of {}", counted(limits::kChannels, "channel")));
  }
  flow_.transfers.push_back({from, to, channel, round_, origin_.line, {first, first}});
}

DataflowBuilder::Held DataflowBuilder::move(int chunk, const Held& sent, const Held* operand) {
  Transfer& transfer = flow_.transfers.back();
  Held result = sent;
  if (operand != nullptr) {
    RankSet sum = contributors(sent);
    const RankSet other = contributors(*operand);
    if (sum.intersects(other) && flow_.collective.kind() != CollectiveKind::barrier) {
      throw ProgramFault(fmt::format("rank {} would count {} to {} twice", transfer.to,
                                     name_contributions(sum & other), name_chunk(chunk)));
    }
    result.contributors = std::make_shared<const RankSet>(std::move(sum |= other));
  }
  const VersionId replaced = slot(transfer.to, chunk).now.version;
  result.version = static_cast<VersionId>(flow_.versions.size());
  flow_.versions.push_back({chunk, false});
  flow_.moves.push_back(
      {sent.version, operand != nullptr ? operand->version : kNoVersion, result.version, replaced});
  ++transfer.moves.end;
  return result;
}

void DataflowBuilder::store(int rank, int chunk, Held held, bool accumulates) {
  Slot& target = slot(rank, chunk);
  target.statement = origin_.statement;
  if (!in_round()) {
    target.now = std::move(held);
  } else if (target.pending < 0) {
    target.pending = static_cast<int>(pending_.size());
    pending_.push_back({&target, std::move(held), accumulates, origin_.line});
  } else if (PendingWrite& earlier = pending_[target.pending]; accumulates && earlier.accumulates) {
    earlier.held = std::move(held);
  } else {
    throw ProgramFault(
        fmt::format("{} is written twice on rank {} in one round, first on line {}; only reductions from one "
                    "rank accumulate",
                    name_chunk(chunk), rank, earlier.line));
  }
}

void DataflowBuilder::end_round() {
  for (PendingWrite& write : pending_) {
    write.slot->now = std::move(write.held);
    write.slot->pending = -1;
  }
  pending_.clear();
  round_ = kNoRound;
}

void DataflowBuilder::send(int from, int to) {
  if (from == to || selected_.empty()) return;
  begin_transfer(from, to);
  for (const int chunk : selected_)
    store(to, chunk, move(chunk, require(from, chunk, "send"), nullptr), false);
}

void DataflowBuilder::reduce(int from, int to) {
  if (from == to || selected_.empty()) return;
  begin_transfer(from, to);
  for (const int chunk : selected_) {
    const Held& sent = require(from, chunk, "send");
    const int pending = slot(to, chunk).pending;
    const bool accumulating = pending >= 0 && pending_[pending].accumulates;
    const Held& operand = accumulating ? pending_[pending].held : require(to, chunk, "reduce into");
    store(to, chunk, move(chunk, sent, &operand), true);
  }
}

void DataflowBuilder::fold(std::vector<int> from, int to) {
  if (from.empty() || from == std::vector{to} || selected_.empty()) return;
  if (from.size() > 1 && from[1] == to) std::swap(from[0], from[1]);  // a + b is b + a, and saves a step
  std::vector<Held> sums;
  for (const int source : from) {
    const bool is_first = sums.empty();
    if (source != to || !is_first) begin_transfer(source, to);
    for (std::size_t i = 0; i < selected_.size(); ++i) {
      const Held& term = require(source, selected_[i], source == to ? "add" : "send");
      if (is_first) {
        sums.push_back(source == to ? term : move(selected_[i], term, nullptr));
      } else {
        sums[i] = move(selected_[i], term, &sums[i]);
      }
    }
  }
  for (std::size_t i = 0; i < selected_.size(); ++i) store(to, selected_[i], std::move(sums[i]), false);
}

std::optional<std::string> DataflowBuilder::find_fault(int rank, int index, const Held& held) const {
  const int chunk = flow_.collective.output_chunk(rank, index);
  if (held.version == kNoVersion) return fmt::format("rank {} ends without {}", rank, name_chunk(chunk));
  const std::vector<Range> sources = flow_.collective.sources(rank, index);
  if (!held.contributors &&
      sources == std::vector<Range>{{held.only_contributor, held.only_contributor + 1}}) {
    return std::nullopt;
  }
  RankSet wanted(slots_.size());
  for (const Range ranks : sources) wanted.set(ranks.begin, ranks.size(), true);
  const RankSet present = contributors(held);
  if (present == wanted) return std::nullopt;
  if (wanted.is_subset_of(present)) {
    return fmt::format("rank {} ends with {} wrongly holding {}", rank, name_chunk(chunk),
                       name_contributions(present - wanted));
  }
  return fmt::format("rank {} ends with {} missing {}", rank, name_chunk(chunk),
                     name_contributions(wanted - present));
}

std::optional<DataflowBuilder::WrongResult> DataflowBuilder::close() {
  const Collective& collective = flow_.collective;
  flow_.outputs.resize(collective.ranks());
  for (int rank = 0; rank < collective.ranks(); ++rank) {
    for (int index = 0; collective.has_output(rank) && index < collective.output_size(rank); ++index) {
      const Slot& last = slot(rank, collective.output_chunk(rank, index));
      if (auto fault = find_fault(rank, index, last.now))
        return WrongResult{std::move(*fault), last.statement};
      flow_.outputs[rank].push_back(last.now.version);
    }
    slots_[rank] = {};
  }
  return std::nullopt;
}

}  // namespace collc
