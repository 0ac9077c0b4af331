// Gives each transfer a level: the earliest tick at which it could travel if every message took one tick.
#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "compiler/lower/interval_set.h"
#include "compiler/lower/passes.h"

namespace collc {
namespace {

class Leveller {
 public:
  explicit Leveller(const Dataflow& flow)
      : flow_(flow), versions_(flow.versions.size()), ranks_(flow.collective.ranks()) {}

  /// The transfers of a round share a level, since each may overwrite what another reads.
  int place(std::span<const Transfer> together) {
    int level = 1;
    for (const Transfer& transfer : together) level = std::max(level, earliest(transfer));
    if (together[0].round == kNoRound && !together[0].is_local())
      level = connection(together[0]).first_absent(level);
    for (const Transfer& transfer : together) record(transfer, level);
    return level;
  }

 private:
  struct VersionTimes {
    int made = 0;
    int last_used = 0;
  };
  struct RankTimes {
    std::unordered_map<std::int64_t, IntervalSet> sends;  ///< by receiver and channel
    std::unordered_map<int, int> last_round;              ///< by channel
  };

  /// The ticks at which it is taken. One message a tick is what turns a chain of pieces into a pipeline.
  IntervalSet& connection(const Transfer& transfer) {
    return ranks_[transfer.from].sends[std::int64_t{transfer.to} << 32 | transfer.channel];
  }

  int earliest(const Transfer& transfer) {
    int level = 0;
    for (const Move& move : flow_.moves_of(transfer)) {
      level = std::max(level, versions_[move.sent].made + (transfer.is_local() ? 0 : 1));
      if (move.operand != kNoVersion) level = std::max(level, versions_[move.operand].made);
      if (move.replaced != kNoVersion) level = std::max(level, versions_[move.replaced].last_used);
    }
    if (transfer.round == kNoRound) return level;
    return std::max({level, ranks_[transfer.from].last_round[transfer.channel] + 1,
                     ranks_[transfer.to].last_round[transfer.channel] + 1});
  }

  void record(const Transfer& transfer, int level) {
    if (!transfer.is_local()) connection(transfer).insert(level);
    for (const Move& move : flow_.moves_of(transfer)) {
      versions_[move.result] = {level, level};
      versions_[move.sent].last_used = std::max(versions_[move.sent].last_used, level);
    }
    if (transfer.round == kNoRound) return;
    ranks_[transfer.from].last_round[transfer.channel] = level;
    ranks_[transfer.to].last_round[transfer.channel] = level;
  }

  const Dataflow& flow_;
  std::vector<VersionTimes> versions_;
  std::vector<RankTimes> ranks_;
};

}  // namespace

std::vector<std::vector<Operation>> order_operations(const Dataflow& flow) {
  std::vector<std::vector<Operation>> operations(flow.collective.ranks());
  Leveller leveller(flow);
  const std::vector<Transfer>& transfers = flow.transfers;
  for (int begin = 0, end = 0; begin < std::ssize(transfers); begin = end) {
    const int round = transfers[end++].round;
    while (round != kNoRound && end < std::ssize(transfers) && transfers[end].round == round) ++end;
    const int level = leveller.place(std::span(transfers).subspan(begin, end - begin));
    for (int index = begin; index < end; ++index) {
      const Transfer& transfer = transfers[index];
      if (!transfer.is_local()) operations[transfer.from].push_back({.send = index, .level = level});
      operations[transfer.to].push_back({.receive = index, .level = level});
    }
  }
  // Within a level sends come first, since their `receive` is -1; then source order.
  for (std::vector<Operation>& of_rank : operations) {
    std::ranges::sort(of_rank, {},
                      [](const Operation& op) { return std::tuple(op.level, op.receive, op.send); });
  }
  return operations;
}

}  // namespace collc
