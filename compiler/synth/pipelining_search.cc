#include "compiler/synth/pipelining_search.h"

namespace collc {
namespace {

class PipeliningSearch {
 public:
  PipeliningSearch(const Design& design, DesignTrials& trials)
      : design_(design),
        trials_(trials),
        request_(trials.request()),
        has_blocks_(has_rank_blocks(request_.kind)),
        start_(steered({.pieces = std::max(request_.chunks / design.shares, 1),
                        .most_messages = request_.most_steps / 2})),
        best_(start_) {}

  void run() {
    seconds_ = trials_.try_pipelined(design_, start_);
    if (request_.as_loaded && seconds_ == kUnlimited)
      gains({start_.pieces, start_.split, request_.most_steps / 4});
    add_pieces();
    // Real runtimes pay more for many connections than the simulator knows, so those are the last resort.
    if (trials_.is_acceptable()) return;
    if (!has_blocks_) trials_.renew_allowance();
    if (gains_by_connections(1) || gains_by_connections(4) || gains_by_connections(16)) add_pieces();
  }

 private:
  bool may_have(int pieces) const {
    constexpr int kMostChunks = 2048;
    constexpr double kLeastChunkBytes = 4096;
    const std::int64_t most_messages = std::clamp<std::int64_t>(8 * design_.hops() / design_.shares,
                                                                has_blocks_ ? 1 << 16 : 1 << 17, 1 << 19);
    const int chunks = design_.shares * pieces;
    return request_.chunks == 0 && request_.chunk_choice().allows_parts(chunks) && chunks <= kMostChunks &&
           trials_.block_bytes() >= kLeastChunkBytes * chunks && design_.hops() * pieces <= most_messages;
  }

  /// The most, up to `pieces`, that the loader takes.
  int equal_pieces(int pieces) const {
    while (pieces > 1 && !request_.chunk_choice().allows_parts(design_.shares * pieces)) --pieces;
    return pieces;
  }

  /// Gives the planned ways as few connections as make the router load the links as planned.
  Pipelining steered(const Pipelining& plain) const {
    constexpr double kAsPlanned = 1.003;
    constexpr int kMostSplit = 16;
    if (design_.ways.empty()) return plain;
    Pipelining best = plain;
    double least = trials_.timetable(design_, best).busiest_seconds();
    for (const int factor : {1, 2, 4}) {
      if (factor > 1 && !may_have(plain.pieces * factor)) break;
      for (int split = 1; split <= kMostSplit && least > design_.seconds * kAsPlanned; split *= 2) {
        const Pipelining other{plain.pieces * factor, split, plain.most_messages};
        const double seconds = trials_.timetable(design_, other).busiest_seconds();
        if (seconds * kAsPlanned >= least) continue;
        least = seconds;
        best = other;
      }
    }
    return best;
  }

  bool gains(const Pipelining& other) {
    constexpr double kAtItsFloor = 1.03;
    if (trials_.is_done() || seconds_ <= kAtItsFloor * design_.seconds * trials_.block_bytes()) return false;
    const double seconds = trials_.try_pipelined(design_, other);
    if (seconds * DesignTrials::kWorthwhile >= seconds_) return false;
    best_ = other;
    seconds_ = seconds;
    return true;
  }

  bool gains_by_pieces(int factor) {
    Pipelining other = best_;
    other.pieces = equal_pieces(best_.pieces * factor);
    if (!may_have(other.pieces)) other.pieces = equal_pieces(best_.pieces * factor / 2);
    if (best_.most_messages < start_.most_messages)
      other.most_messages =
          std::min(std::max(best_.most_messages / best_.pieces, 1) * other.pieces, start_.most_messages);
    return other.pieces > best_.pieces && may_have(other.pieces) && gains(other);
  }

  /// With a connection for each hop, or nearly, none waits for another, and links are shared by load.
  bool gains_by_connections(int factor) {
    constexpr int kMostHopsOnOne = 4;
    const int phases = request_.kind == CollectiveKind::allreduce ? 2 : 1;
    const int hops_on_one =
        phases * design_.most_hops_of_a_rank(trials_.ranks()) / (DesignTrials::kMostLanes * 5 / 6) + 1;
    const int pieces = start_.pieces * factor;
    return hops_on_one <= kMostHopsOnOne && (factor == 1 || may_have(pieces)) &&
           gains({pieces, start_.split, std::min(hops_on_one * pieces, start_.most_messages)});
  }

  /// With one block, pieces may gain only once they are shorter than the runtime's own messages.
  void add_pieces() {
    const std::vector<int> factors = request_.as_loaded ? std::vector{4, 2}
                                     : has_blocks_      ? std::vector{4}
                                                        : std::vector{4, 16, 64};
    while (std::ranges::any_of(factors, [&](int factor) { return gains_by_pieces(factor); })) {
    }
  }

  const Design& design_;
  DesignTrials& trials_;
  const SynthesisRequest& request_;
  bool has_blocks_;
  Pipelining start_;
  Pipelining best_;
  double seconds_ = kUnlimited;
};

}  // namespace

void try_pipelinings(const Design& design, DesignTrials& trials) {
  if (design.seconds * trials.block_bytes() <= trials.best_seconds()) PipeliningSearch(design, trials).run();
}

}  // namespace collc
