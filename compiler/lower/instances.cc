#include <fmt/core.h>

#include "compiler/language/limits.h"
#include "compiler/lower/lower.h"

namespace collc {
namespace {

/// Blocks grow `instances` times, and each instance takes a consecutive part of every block.
/// With 2 instances and blocks of 3, chunk 4 (block 1, position 1) becomes 7 and 10.
struct Spread {
  int block;
  int instances;

  ChunkId operator()(ChunkId position, int instance) const {
    return (position / block * instances + instance) * block + position % block;
  }

  void append_runs(ChunkRange run, int instance, std::vector<ChunkRange>& runs) const {
    while (run.size() > 0) {
      const ChunkId count = std::min(run.size(), block - run.begin % block);
      runs.push_back({(*this)(run.begin, instance), (*this)(run.begin, instance) + count});
      run.begin += count;
    }
  }

  template <class Item, class Convert>
  std::vector<Item> buffer(const std::vector<Item>& items, Convert convert) const {
    std::vector<Item> spread(items.size() * instances);
    for (int instance = 0; instance < instances; ++instance) {
      for (int i = 0; i < std::ssize(items); ++i) spread[(*this)(i, instance)] = convert(items[i], instance);
    }
    return spread;
  }
};

Collective spread_collective(const Collective& collective, Spread spread) {
  const int block = spread.block * spread.instances;
  if (!collective.declaration()) return {collective.kind(), collective.ranks(), block, collective.root()};
  Declaration declaration{std::string(collective.name()), block, {}};
  for (const Declaration::Part& part : collective.declaration()->ranks) {
    declaration.ranks.push_back(
        {spread.buffer(part.input, spread), spread.buffer(part.output, spread),
         spread.buffer(part.sources, [](const auto& sources, int) { return sources; })});
  }
  return Collective(std::make_shared<const Declaration>(std::move(declaration)));
}

[[noreturn]] void refuse_instances(int instances) {
  throw UsageError(
      fmt::format("{} instances take the schedule past the limits on chunks and channels", instances));
}

void check_instances(const Dataflow& flow, int instances) {
  if (instances < 1) throw UsageError(fmt::format("cannot make {} instances; 1 is the least", instances));
  const Collective& collective = flow.collective;
  const std::int64_t chunks = std::int64_t{collective.loop_chunks()} * instances;
  std::int64_t moves = 0;
  for (const Transfer& transfer : flow.transfers)
    moves += transfer.runs.size() + transfer.size / collective.block_chunks();
  if (chunks > limits::kBufferChunks ||
      (is_handled_chunkwise(collective.kind()) &&
       std::max(2 * chunks * collective.ranks(), collective.chunk_count() * instances) >
           limits::kTotalChunks) ||
      std::int64_t{flow.channels} * instances > limits::kChannels)
    refuse_instances(instances);
  require_room_for_instances(moves, instances);
}

}  // namespace

void require_room_for_instances(std::int64_t moves, int instances) {
  if (moves * instances > 2 * Budget().run_moves) refuse_instances(instances);
}

void replicate_copies(Schedule& schedule, int instances) {
  const auto stands_alone = [&](const Step& step) {
    return step.type == StepType::cpy && step.src.buffer == Buffer::input &&
           step.dst.buffer == Buffer::output && !step.after && !step.awaited && step.count % instances == 0;
  };
  for (Rank& rank : schedule.ranks) {
    if (instances == 1 || schedule.in_place || rank.lanes.empty() ||
        !std::ranges::all_of(rank.lanes.back().steps, stands_alone))
      continue;
    for (Step& step : rank.lanes.back().steps) step.count /= instances;
    for (int k = 1; k < instances; ++k) {
      Lane next = rank.lanes.back();
      ++next.id;
      for (Step& step : next.steps) {
        step.src = step.src + step.count;
        step.dst = step.dst + step.count;
      }
      rank.lanes.push_back(std::move(next));
    }
  }
}

Dataflow replicate(Dataflow flow, int instances) {
  if (instances == 1) return flow;
  check_instances(flow, instances);
  const Spread spread{flow.collective.block_chunks(), instances};
  Dataflow all{.collective = spread_collective(flow.collective, spread),
               .channels = flow.channels * instances};
  int rounds = 0;
  for (const Transfer& transfer : flow.transfers) rounds = std::max(rounds, transfer.round + 1);

  for (int k = 0; k < instances; ++k) {
    for (Transfer transfer : flow.transfers) {
      transfer.channel += k * flow.channels;
      if (transfer.round != kNoRound) transfer.round += k * rounds;
      const auto first = static_cast<int>(all.runs.size());
      for (const ChunkRange run : flow.chunks_of(transfer)) spread.append_runs(run, k, all.runs);
      transfer.runs = {first, static_cast<int>(all.runs.size())};
      all.transfers.push_back(transfer);
    }
  }
  return all;
}

}  // namespace collc
