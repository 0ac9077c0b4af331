#include "compiler/synth/uneven_synthesis.h"

#include <fmt/core.h>

#include "compiler/synth/design_search.h"
#include "compiler/synth/seeds.h"
#include "compiler/topology/lower_bound.h"

namespace collc {
namespace {

class UnevenSearch {
 public:
  UnevenSearch(const SynthesisRequest& request, const Routes& routes, const Judge& judge)
      : request_(request), routes_(routes), judge_(judge), counts_(request.uneven_counts) {
    const Collective collective(request.kind, routes.ranks(), 1,
                                has_root(request.kind) ? request.options.root : 0);
    bound_ = lower_bound(collective, counts_, sizeof(float), routes, BoundOf::schedules).seconds();
  }

  Synthesis run() && {
    std::vector<Algorithm> plain;
    std::ranges::transform(built_in_names(request_.kind), std::back_inserter(plain), built_in_algorithm);
    std::erase_if(plain, is_for_several_nics);
    for (const Algorithm& algorithm : plain) try_built_in(algorithm, best_plain_);
    if (best_plain_) best_ = best_plain_;
    for (const Algorithm& seed : seeds_for(request_, routes_)) {
      if (!is_done()) try_built_in(seed, best_);
    }
    for (const Algorithm& algorithm : built_ins_to_try(request_.kind, routes_.ranks())) {
      if (is_for_several_nics(algorithm) && !is_done()) try_built_in(algorithm, best_);
    }
    if (auto design = is_done() ? std::nullopt : best_design(request_, routes_, judge_))
      try_schedule(*std::move(design), best_);
    if (!best_)
      throw ScheduleError(fmt::format("found no {} with {} chunks",
                                      name_of(CollectiveForm{request_.kind, true}), request_.chunks));
    best_->verified.schedule.uneven = true;
    return {*std::move(best_), best_plain_ ? best_plain_->name : "", best_plain_ ? best_plain_->seconds : 0,
            false};
  }

 private:
  bool is_done() const {
    constexpr double kAcceptable = 1.12;
    return best_ && best_->seconds <= kAcceptable * bound_;
  }

  void try_built_in(const Algorithm& algorithm, std::optional<Synthesised>& best) const {
    try {
      try_schedule(as_synthesised(algorithm, request_, routes_), best);
    } catch (const UnmetRequirement&) {  // NOLINT(bugprone-empty-catch): it is not for so many ranks
    }
  }

  void try_schedule(Synthesised found, std::optional<Synthesised>& best) const {
    if (request_.options.on_stage) request_.options.on_stage("timing " + found.name);
    if (request_.chunks > 0 && found.verified.schedule.collective().block_chunks() != request_.chunks) return;
    found.seconds = judge_.seconds_of_uneven(found.verified, counts_, routes_);
    if (!best || found.seconds < best->seconds) best = std::move(found);
  }

  const SynthesisRequest& request_;
  const Routes& routes_;
  const Judge& judge_;
  const BlockCounts& counts_;
  double bound_;
  std::optional<Synthesised> best_;
  std::optional<Synthesised> best_plain_;  ///< among the built-in algorithms that take no notice of NICs
};

}  // namespace

Synthesis synthesize_uneven(const SynthesisRequest& request, const Routes& routes, const Judge& judge) {
  return UnevenSearch(request, routes, judge).run();
}

}  // namespace collc
