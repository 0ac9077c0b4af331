#include "compiler/synth/design_search.h"

#include "compiler/synth/pipelining_search.h"
#include "compiler/synth/quick_design.h"

namespace collc {
namespace {

/// A whole number of floats, and at least one.
double bytes_of_block(const Collective& collective, std::int64_t size) {
  constexpr std::int64_t kFloat = sizeof(float);
  const std::int64_t floats = size / kFloat / (collective.loop_chunks() / collective.block_chunks());
  return static_cast<double>(std::max<std::int64_t>(floats, 1) * kFloat);
}

class DesignSearch {
 public:
  DesignSearch(const SynthesisRequest& request, const Routes& routes, const Judge& judge)
      : request_(request),
        routes_(routes),
        collective_(request.kind, routes.ranks(), 1, has_root(request.kind) ? request.options.root : 0),
        block_bytes_(bytes_of_block(collective_, request.size)),
        designer_(routes, collective_, block_bytes_, request.chunk_choice()),
        trials_(request, routes, judge, collective_, block_bytes_, designer_.optimum()) {}

  std::optional<Synthesised> run() && {
    // Packed trees are several times as deep as the network is wide.
    constexpr double kDepthOfPackedTrees = 16;
    constexpr double kShortBlock = 64 << 10;
    const double bandwidth = trials_.bandwidth_seconds();
    const double latency = trials_.latency_seconds();
    if (bandwidth < kDepthOfPackedTrees * latency || block_bytes_ < kShortBlock) design_for_latency();
    if ((bandwidth > latency / 2 || trials_.best_seconds() == kUnlimited) && !is_direct_best())
      design_for_bandwidth();
    return trials_.take_best();
  }

 private:
  void announce(std::string_view stage) const {
    if (request_.options.on_stage) request_.options.on_stage(stage);
  }

  /// Whether an alltoall's messages load the links as little as can be if they all go straight.
  bool is_direct_best() const {
    if (request_.kind != CollectiveKind::alltoall || request_.as_loaded || request_.chunks > 1) return false;
    Design direct;
    for (int from = 0; from < routes_.ranks(); ++from) {
      for (int to = 0; to < routes_.ranks(); ++to) {
        if (from != to) direct.paths.push_back({from, to});
      }
    }
    return trials_.timetable(direct, {}).busiest_seconds() <=
           DesignTrials::kNearOptimalLoad * designer_.optimum();
  }

  void design_for_latency() {
    const bool messages_cost = routes_.network().wire.overhead + routes_.network().shared_memory.overhead > 0;
    Design last;
    for (const int peers : {Arcs::kManyPeers, Arcs::kFewPeers}) {
      announce("looking for the fewest rounds");
      Design design = designer_.for_latency(peers);
      if (design.trees == last.trees && design.paths == last.paths) continue;
      if (messages_cost || request_.as_loaded) trials_.try_merged(design);
      try_pipelinings(last = std::move(design), trials_);
      if (trials_.is_done()) break;
    }
    trials_.renew_allowance();
  }

  void design_for_bandwidth() {
    announce(goes_by_paths(request_.kind) ? "packing paths" : "packing trees");
    const std::optional<Designer> switchless = designer_without_switches(designer_, switchless_);
    int shares = 1;
    const auto try_design = [&](const Designer& designer, Design design) {
      if (&designer != &designer_) design.ways.clear();  // those are of another network
      shares = design.shares;
      try_pipelinings(design, trials_);
    };
    if (switchless) try_design(*switchless, switchless->near_optimal());
    if (!trials_.is_done() || !trials_.has_near_optimal_load()) {
      trials_.renew_allowance();
      try_design(designer_, designer_.near_optimal());
    }
    const int least_shares = shares;
    // Other numbers of shares give other trees and routes, and a small network has time for them.
    for (const int factor : {2, 3, 5}) {
      if (trials_.wants_more() && !goes_by_paths(request_.kind))
        try_design(designer_, designer_.near_optimal(factor * least_shares));
    }
    const Designer& sparsest = switchless ? *switchless : designer_;
    for (int fewer = least_shares / 2;
         fewer > 0 && (request_.as_loaded ? !trials_.is_done() : trials_.wants_more()); fewer /= 2)
      try_design(sparsest, sparsest.with_shares(fewer, kAnyDepth));
    if (goes_by_paths(request_.kind)) return;
    // More trees can be shallower at the same load.
    const int more = has_rank_blocks(request_.kind) ? least_shares : std::max(4 * least_shares, 16);
    for (const int slack : {4, 1}) {
      if (!trials_.is_done()) try_design(designer_, designer_.with_shares(more, slack));
    }
  }

  const SynthesisRequest& request_;
  const Routes& routes_;
  Collective collective_;
  double block_bytes_;
  Designer designer_;
  DesignTrials trials_;
  std::optional<Routes> switchless_;
};

}  // namespace

std::optional<Synthesised> best_design(const SynthesisRequest& request, const Routes& routes,
                                       const Judge& judge) {
  // With more, lowering and verifying take minutes.
  constexpr int kMostRanks = 2048;
  if (routes.ranks() == 1 || routes.ranks() > kMostRanks) return std::nullopt;
  return DesignSearch(request, routes, judge).run();
}

}  // namespace collc
