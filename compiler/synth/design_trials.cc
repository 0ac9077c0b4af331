#include "compiler/synth/design_trials.h"

#include <fmt/core.h>

#include <cmath>

#include "compiler/schedule/buffering.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "compiler/synth/program_text.h"
#include "compiler/topology/lower_bound.h"

namespace collc {
namespace {

/// A time within this of the bound leaves too little to gain.
constexpr double kNearEnough = 1.05;
/// One within this will do, if a better one would take long to find.
constexpr double kAcceptable = 1.1;
/// The work of a tenth of a second or so.
constexpr double kMoment = 2e5;

std::string describe_design(const Design& design, const Dataflow& flow) {
  return fmt::format("{} of up to {}{}",
                     design.trees.empty() ? counted(std::ssize(design.paths), "path")
                                          : counted(std::ssize(design.trees), "tree"),
                     counted(design.depth(), "hop"),
                     flow.transfers[0].in_sequence ? "" : ", with merged messages");
}

}  // namespace

DesignTrials::DesignTrials(const SynthesisRequest& request, const Routes& routes, const Judge& judge,
                           const Collective& collective, double block_bytes, double optimum)
    : request_(request),
      routes_(routes),
      judge_(judge),
      collective_(collective),
      block_bytes_(block_bytes),
      optimum_(optimum),
      latency_seconds_(least_latency(collective, routes)),
      resources_(routes, collective, block_bytes) {}

bool DesignTrials::is_acceptable() const {
  return has_near_optimal_load() && best_seconds() <= kAcceptable * bandwidth_seconds();
}

bool DesignTrials::is_done() const {
  const double near = work_done_ < kMoment ? kNearEnough * (bandwidth_seconds() + latency_seconds_)
                                           : kAcceptable * bandwidth_seconds();
  return best_ && (work_left_ <= 0 || (best_->seconds <= near && has_near_optimal_load()));
}

bool DesignTrials::wants_more() const {
  return !is_done() && work_done_ < 5 * kMoment &&
         (!has_near_optimal_load() ||
          best_seconds() > kAcceptable * (bandwidth_seconds() + latency_seconds_));
}

/// Of each chunk.
double DesignTrials::slice_bytes(int chunks) const {
  const std::optional<Buffering>& buffering = routes_.network().buffering;
  if (!buffering) return block_bytes_ / chunks;
  const int burst = buffering->burst.value_or(burst_for(routes_.bandwidth_delay(), buffering->slot_bytes,
                                                        {.loop_chunks = collective_.loop_chunks() * chunks}));
  return std::min(block_bytes_ / chunks, static_cast<double>(buffering->slot_bytes) * burst);
}

double DesignTrials::try_pipelined(const Design& design, const Pipelining& pipelining) {
  const Timetable table = timetable(design, pipelining);
  return try_flow(design, table.plan(slice_bytes(design.shares * pipelining.pieces)),
                  table.busiest_seconds() / optimum_);
}

double DesignTrials::try_merged(const Design& design) {
  return try_flow(design, timetable(design, {.pieces = std::max(request_.chunks, 1)}).merged(), kUnlimited);
}

double DesignTrials::try_flow(const Design& design, Dataflow flow, double load) {
  const std::string name = describe_design(design, flow);
  if (request_.options.on_stage)
    request_.options.on_stage(
        fmt::format("timing {}, in {}", name, counted(flow.collective.block_chunks(), "chunk")));
  count_work(flow);
  VerifiedSchedule verified =
      compile(flow, fmt::format("synthesised {}", collective_.name()), request_.options.placement);
  const int lanes = verified.report.summary.most_lanes;
  if (lanes > std::max(kMostLanes, 4 * ranks())) return kUnlimited;
  std::optional<VerifiedSchedule> loaded;
  try {
    if (request_.as_loaded) loaded = request_.as_loaded(verified.schedule);
  } catch (const ScheduleError&) {
    return kUnlimited;
  }
  const double seconds = judge_.seconds(loaded ? *loaded : verified, request_.size, routes_);
  if (!replaces_best(seconds, load, lanes)) return seconds;
  auto source = [flow = std::move(flow), title = title_of(request_, routes_, name)] {
    return program_text(flow, title);
  };
  best_ = {name, std::move(source), std::move(verified), seconds, design};
  best_load_ = load;
  return seconds;
}

bool DesignTrials::replaces_best(double seconds, double load, int lanes) const {
  if (!best_) return true;
  // At a near tie, the lighter load wins: it gains at all larger sizes.
  if (load <= kNearOptimalLoad && !has_near_optimal_load()) return seconds < best_->seconds * kWorthwhile;
  const double acceptable = kAcceptable * bandwidth_seconds();
  if (seconds <= acceptable && best_->seconds > acceptable) return true;
  const double doublings = std::log2(static_cast<double>(lanes) / best_->verified.report.summary.most_lanes);
  return seconds * std::pow(kWorthwhile, std::max(doublings, 1.0)) < best_->seconds;
}

void DesignTrials::count_work(const Dataflow& flow) {
  constexpr double kToCompile = 6;
  constexpr double kUntilSlicesRepeat = 64;
  const double pieces =
      block_bytes_ / flow.collective.block_chunks() / static_cast<double>(Buffering().slot_bytes);
  const double work =
      static_cast<double>(flow.transfers.size()) * (kToCompile + std::min(pieces, kUntilSlicesRepeat));
  if (work_left_ == kUnlimited) {
    // With a block for each rank, the first trial is mostly the best, and the dearest ones take seconds.
    const bool has_blocks = has_rank_blocks(request_.kind);
    const double trials = has_blocks && !request_.as_loaded ? 2.5 : 10;
    work_left_ = trials * work + kMoment * (has_blocks ? 10 * std::min(1.0, kMoment / 2 / work) : 20);
  }
  work_left_ -= work;
  work_done_ += work;
}

std::string title_of(const SynthesisRequest& request, const Routes& routes, std::string_view name) {
  return fmt::format("For {} at {}: {}.", printable(routes.network().name),
                     format_size(static_cast<double>(request.size)), name);
}

}  // namespace collc
