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

  int operator()(int position, int instance) const {
    return (position / block * instances + instance) * block + position % block;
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

void check_instances(const Dataflow& flow, int instances) {
  if (instances < 1) throw UsageError(fmt::format("cannot make {} instances; 1 is the least", instances));
  const Collective& collective = flow.collective;
  const std::int64_t chunks = std::int64_t{collective.loop_chunks()} * instances;
  if (chunks > limits::kBufferChunks || 2 * chunks * collective.ranks() > limits::kTotalChunks ||
      collective.chunk_count() * instances > limits::kTotalChunks ||
      std::int64_t{flow.channels} * instances > limits::kChannels ||
      std::ssize(flow.moves) * instances > Budget().chunk_moves) {
    throw UsageError(
        fmt::format("{} instances take the schedule past the limits on chunks and channels", instances));
  }
}

}  // namespace

Dataflow replicate(Dataflow flow, int instances) {
  if (instances == 1) return flow;
  check_instances(flow, instances);
  const Spread spread{flow.collective.block_chunks(), instances};
  const auto version_in = [&](VersionId version, int instance) {
    return version == kNoVersion ? kNoVersion : version + instance * static_cast<int>(flow.versions.size());
  };
  Dataflow all{.collective = spread_collective(flow.collective, spread),
               .channels = flow.channels * instances};
  int rounds = 0;
  for (const Transfer& transfer : flow.transfers) rounds = std::max(rounds, transfer.round + 1);

  for (int k = 0; k < instances; ++k) {
    const int first_move = static_cast<int>(all.moves.size());
    for (const Version& version : flow.versions)
      all.versions.push_back({spread(version.chunk, k), version.is_input});
    for (const Move& move : flow.moves) {
      all.moves.push_back({version_in(move.sent, k), version_in(move.operand, k), version_in(move.result, k),
                           version_in(move.replaced, k)});
    }
    for (Transfer transfer : flow.transfers) {
      transfer.channel += k * flow.channels;
      if (transfer.round != kNoRound) transfer.round += k * rounds;
      transfer.moves = {transfer.moves.begin + first_move, transfer.moves.end + first_move};
      all.transfers.push_back(transfer);
    }
  }
  for (const std::vector<VersionId>& outputs : flow.outputs)
    all.outputs.push_back(spread.buffer(outputs, version_in));
  return all;
}

}  // namespace collc
