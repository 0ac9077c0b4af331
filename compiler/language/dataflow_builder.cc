#include "compiler/language/dataflow_builder.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/language/datum.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

/// "the contribution of rank 3", "the contributions of ranks 1 to 3".
std::string name_contributions(const std::vector<int>& ranks) {
  return fmt::format("the contribution{0} of rank{0} {1}", ranks.size() > 1 ? "s" : "", listed(ranks));
}

std::vector<int> without(const std::vector<int>& all, const std::vector<int>& some) {
  std::vector<int> rest;
  std::ranges::set_difference(all, some, std::back_inserter(rest));
  return rest;
}

}  // namespace

DataflowBuilder::DataflowBuilder(Collective collective, const Budget& budget)
    : flow_{std::move(collective)},
      budget_(budget),
      chunk_count_(flow_.collective.chunk_count()),
      sets_(flow_.collective.ranks()),
      held_(flow_.collective.ranks()),
      pending_(held_.size()) {
  const Collective& all = flow_.collective;
  for (int rank = 0; rank < all.ranks(); ++rank) {
    const Held own{all.has_a_source_for_each_block() ? kItsSource : RankSets::of(Range{rank, rank + 1})};
    all.for_each_input_run(rank, [&](int /*index*/, ChunkRange run) { held_[rank].assign(run, own); });
  }
}

std::string DataflowBuilder::name_chunk(ChunkId chunk) const {
  const Collective& collective = flow_.collective;
  const ChunkId block = chunk / collective.block_chunks();
  if (collective.kind() == CollectiveKind::alltoall) {
    return fmt::format("chunk {} of block({}, {})", chunk, block / collective.ranks(),
                       block % collective.ranks());
  }
  return has_rank_blocks(collective.kind()) ? fmt::format("chunk {} of block({})", chunk, block)
                                            : fmt::format("chunk {}", chunk);
}

std::vector<int> DataflowBuilder::members(RankSets::Id contributors, ChunkId chunk) {
  if (contributors != kItsSource) return sets_.members(contributors);
  return {flow_.collective.source_of_block(chunk / flow_.collective.block_chunks())};
}

void DataflowBuilder::select(std::vector<ChunkRange> chunks, Origin origin) {
  origin_ = origin;
  recorded_ = {};
  for (const ChunkRange run : chunks) {
    if (run.begin >= 0 && run.end <= chunk_count_) continue;
    throw ProgramFault(fmt::format("there is no chunk {}: the chunks are 0 to {}",
                                   run.begin < 0 ? run.begin : std::max(run.begin, chunk_count_),
                                   chunk_count_ - 1));
  }
  selected_ = chunks;
  std::ranges::sort(chunks, {}, &ChunkRange::begin);
  const auto twin =
      std::ranges::adjacent_find(chunks, [](ChunkRange a, ChunkRange b) { return a.end > b.begin; });
  if (twin != chunks.end()) throw ProgramFault(fmt::format("{} is listed twice", name_chunk(twin[1].begin)));
  join_if_consecutive(selected_);
}

void DataflowBuilder::extend(Pieces& pieces, Piece piece) {
  if (pieces.empty() || pieces.back().chunks.end != piece.chunks.begin ||
      pieces.back().contributors != piece.contributors)
    return pieces.push_back(piece);
  pieces.back().chunks.end = piece.chunks.end;
}

void DataflowBuilder::read(int rank, std::string_view purpose, bool latest, Pieces& pieces) const {
  const auto take = [&](ChunkRange chunks, const Held* held) {
    if (held != nullptr) return extend(pieces, {chunks, held->contributors});
    bool is_pending = false;
    pending_[rank].for_each({chunks.begin, chunks.begin + 1},
                            [&](ChunkRange, const Held* write) { is_pending = write != nullptr; });
    throw ProgramFault(
        fmt::format("rank {} does not hold {}, so it cannot {} it{}", rank, name_chunk(chunks.begin), purpose,
                    is_pending ? "; a round reads what ranks held before it began" : ""),
        FaultKind::wrong_result);
  };
  pieces.clear();
  for (const ChunkRange run : selected_) {
    pending_[rank].for_each(run, [&](ChunkRange chunks, const Held* write) {
      const bool sees_write = latest && write != nullptr && write->accumulates;
      sees_write ? take(chunks, write) : held_[rank].for_each(chunks, take);
    });
  }
}

void DataflowBuilder::add(Pieces& sum, const Pieces& term, int rank) {
  Pieces& result = spare_[2];
  result.clear();
  auto other = term.begin();
  for (auto [chunks, contributors] : sum) {
    while (chunks.size() > 0) {
      bool overlap = contributors == kItsSource;
      const RankSets::Id both =
          overlap ? contributors : sets_.join(contributors, other->contributors, overlap);
      if (overlap && flow_.collective.kind() != CollectiveKind::barrier) {
        const std::vector<int> some = members(contributors, chunks.begin);
        throw ProgramFault(fmt::format("rank {} would count {} to {} twice", rank,
                                       name_contributions(without(
                                           some, without(some, members(other->contributors, chunks.begin)))),
                                       name_chunk(chunks.begin)),
                           FaultKind::wrong_result);
      }
      const ChunkId end = std::min(chunks.end, other->chunks.end);
      extend(result, {{chunks.begin, end}, both});
      chunks.begin = end;
      if (end == other->chunks.end) ++other;
    }
  }
  sum.swap(result);
}

void DataflowBuilder::store(int rank, const Pieces& pieces, bool accumulates) {
  if (in_round() && pending_[rank].empty()) written_in_round_.push_back(rank);
  for (const auto& [chunks, contributors] : pieces) {
    pending_[rank].for_each(chunks, [&](ChunkRange twice, const Held* earlier) {
      if (earlier == nullptr || (accumulates && earlier->accumulates)) return;
      throw ProgramFault(
          fmt::format(
              "{} is written twice on rank {} in one round, first on line {}; only reductions from one "
              "rank accumulate",
              name_chunk(twice.begin), rank, earlier->line),
          FaultKind::race);
    });
    (in_round() ? pending_ : held_)[rank].assign(
        chunks, {contributors, origin_.line, origin_.statement, accumulates});
  }
}

void DataflowBuilder::end_round() {
  for (const int rank : written_in_round_) held_[rank].absorb(pending_[rank]);
  written_in_round_.clear();
  round_ = kNoRound;
}

void DataflowBuilder::count_moves(std::int64_t runs) {
  if ((moves_ += runs) > budget_.run_moves) {
    throw ProgramFault(fmt::format("the program moves more than the limit of {} of chunks",
                                   counted(budget_.run_moves, "run")));
  }
}

std::int64_t DataflowBuilder::count_hops(std::int64_t hops) {
  count_moves(hops * std::ssize(selected_));
  return selected_.empty() ? 0 : hops;
}

void DataflowBuilder::record(int from, int to, Transfer::Operand operand, bool is_kept, const Pieces& sent) {
  count_moves(std::ssize(sent));
  const int channel =
      dense_channels_.try_emplace(channel_, static_cast<int>(dense_channels_.size())).first->second;
  flow_.channels = static_cast<int>(dense_channels_.size());
  if (flow_.channels > limits::kChannels) {
    throw ProgramFault(
        fmt::format("the program uses more than the limit of {}", counted(limits::kChannels, "channel")));
  }
  if (recorded_.size() == 0) {
    recorded_ = {static_cast<int>(flow_.runs.size()), static_cast<int>(flow_.runs.size() + selected_.size())};
    flow_.runs.insert(flow_.runs.end(), selected_.begin(), selected_.end());
  }
  flow_.transfers.push_back({from, to, channel, round_, origin_.line, recorded_,
                             static_cast<int>(total_size(selected_)), operand, is_kept,
                             open_sequences_ > 0 && !in_round()});
}

void DataflowBuilder::send(int from, int to) {
  if (from == to || selected_.empty()) return;
  Pieces& sent = spare_[0];
  read(from, "send", false, sent);
  record(from, to, Transfer::Operand::none, true, sent);
  store(to, sent, false);
}

void DataflowBuilder::reduce(int from, int to) {
  if (from == to || selected_.empty()) return;
  auto& [sum, own, unused] = spare_;
  read(from, "send", false, sum);
  read(to, "reduce into", true, own);
  record(from, to, Transfer::Operand::held, true, sum);
  add(sum, own, to);
  store(to, sum, true);
}

void DataflowBuilder::fold(std::vector<int> from, int to) {
  using enum Transfer::Operand;
  if (from.empty() || from == std::vector{to} || selected_.empty()) return;
  if (from.size() > 1 && from[1] == to) std::swap(from[0], from[1]);  // a + b is b + a, and saves a step
  auto& [sum, term, unused] = spare_;
  for (std::size_t i = 0; i < from.size(); ++i) {
    Pieces& sent = i == 0 ? sum : term;
    read(from[i], from[i] == to ? "add" : "send", false, sent);
    if (i > 0 || from[0] != to)
      record(from[i], to,
             i == 0                    ? none
             : i == 1 && from[0] == to ? held
                                       : running_sum,
             i + 1 == from.size(), sent);
    if (i > 0) add(sum, term, to);
  }
  store(to, sum, false);
}

// The order of channels decides which routes they take, so it is the program's.
Dataflow DataflowBuilder::take() {
  std::vector<int> numbers(dense_channels_.size());
  for (int next = 0; const auto& [written, by_first_use] : dense_channels_) numbers[by_first_use] = next++;
  for (Transfer& transfer : flow_.transfers) transfer.channel = numbers[transfer.channel];
  return std::move(flow_);
}

std::string DataflowBuilder::describe_fault(int rank, ChunkId chunk, const Held* held, RankSets::Id wanted) {
  if (held == nullptr) return fmt::format("rank {} ends without {}", rank, name_chunk(chunk));
  const std::vector<int> present = members(held->contributors, chunk);
  const std::vector<int> missing = without(members(wanted, chunk), present);
  if (!missing.empty())
    return fmt::format("rank {} ends with {} missing {}", rank, name_chunk(chunk),
                       name_contributions(missing));
  return fmt::format("rank {} ends with {} wrongly holding {}", rank, name_chunk(chunk),
                     name_contributions(without(present, members(wanted, chunk))));
}

std::optional<DataflowBuilder::WrongResult> DataflowBuilder::close() {
  const Collective& collective = flow_.collective;
  std::optional<WrongResult> wrong;
  for (int rank = 0; rank < collective.ranks() && !wrong; ++rank) {
    collective.for_each_output_run(rank, [&](int index, ChunkRange run) {
      const RankSets::Id wanted =
          collective.has_a_source_for_each_block() ? kItsSource : sets_.of(collective.sources(rank, index));
      held_[rank].for_each(run, [&](ChunkRange chunks, const Held* held) {
        if (!wrong && (held == nullptr || !sets_.are_equal(held->contributors, wanted)))
          wrong = {describe_fault(rank, chunks.begin, held, wanted), held != nullptr ? held->statement : -1};
      });
    });
    held_[rank] = {};
  }
  return wrong;
}

}  // namespace collc
