#include "tools/cli/reports/plans.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "compiler/export/gpu_selection.h"
#include "compiler/mscclpp/plan_file.h"
#include "compiler/mscclpp/verify_plan.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "compiler/synth/seeds.h"
#include "sim/mscclpp/plan_timing.h"
#include "tools/cli/reports/checked.h"
#include "tools/cli/reports/synthesised.h"

namespace collc::cli {
namespace {

std::int64_t size_step_of(const mscclpp::ExecutionPlan& plan) {
  return std::int64_t{plan.alignment} * plan.largest_chunks();
}
std::int64_t least_size_of(const mscclpp::ExecutionPlan& plan) {
  const std::int64_t step = std::int64_t{plan.alignment} * plan.bounded_chunks();
  return std::max<std::int64_t>((static_cast<std::int64_t>(plan.min_bytes) + step - 1) / step, 1) *
         size_step_of(plan);
}
std::int64_t largest_size_of(const mscclpp::ExecutionPlan& plan) {
  return plan.most_chunk_bytes() * plan.largest_chunks();
}

std::string sizes_of(const mscclpp::ExecutionPlan& plan) {
  const auto text = [](std::int64_t bytes) { return format_size(static_cast<double>(bytes)); };
  return fmt::format("multiples of {}, from {} to {}", counted(size_step_of(plan), "byte"),
                     text(least_size_of(plan)), text(largest_size_of(plan)));
}

/// The last takes the fewest operations.
std::vector<PlanOptions> options_to_try(const Routes& routes, std::string_view protocol) {
  const std::vector<int> hosts = hosts_for_plan(routes.ranks(), &routes, 0, false, {});
  std::vector<PlanOptions> all{{hosts, false, true}, {hosts, false, false}, {hosts, true, false}};
  if (!protocol.empty())
    std::erase_if(all, [&](const PlanOptions& options) {
      return options.uses_packets != uses_packets({}, protocol, {});
    });
  return all;
}

/// Gives `best` the number of instances, and the time, of its fastest plan. Throws ScheduleError if it has
/// none.
FastestPlan fastest_plan_of(Synthesised& best, const SynthesisRequest& request, const Routes& routes,
                            std::string_view protocol) {
  const Synthesised single = best;
  std::vector<PlanOptions> possible = options_to_try(routes, protocol);
  std::optional<FastestPlan> fastest;
  std::string obstacle;
  for (int instances = 1; !possible.empty() && (instances == 1 || request.chunks == 0); instances *= 2) {
    const VerifiedSchedule verified = with_instances(single, request, instances);
    std::erase_if(possible, [&](const PlanOptions& options) {
      try {
        const mscclpp::ExecutionPlan plan = to_plan(verified.schedule, options);
        if (const auto reason = reason_to_refuse(plan, request.size)) throw ScheduleError(*reason);
        const Prediction prediction = predict(plan, routes, static_cast<double>(request.size));
        if (fastest && prediction.seconds >= best.seconds) return false;
        fastest = {options, prediction.kernel.value()};
        best.seconds = prediction.seconds;
        best.verified = verified;
        return false;
      } catch (const ScheduleError& error) {
        obstacle = error.what();
        return true;
      }
    });
  }
  if (!fastest) throw ScheduleError(obstacle);
  return *fastest;
}

}  // namespace

bool is_plan_target(std::string_view name) {
  return equal_ignoring_case(name, kPlanTarget) || equal_ignoring_case(name, "msccl++");
}

mscclpp::ExecutionPlan load_plan(const std::string& path, const ScheduleOptions& options) {
  mscclpp::ExecutionPlan plan = mscclpp::read_plan(path);
  if (options.ranks() > 0 && options.ranks() != plan.rank_count())
    throw UsageError(fmt::format("{} is a plan for {}, not {}", printable(path),
                                 counted(plan.rank_count(), "GPU"), options.ranks()));
  if (options.sets_parameters() || options.placements().size() > 1 ||
      (options.form() && options.form()->uneven))
    throw UsageError(
        fmt::format("{} is a plan, which has no parameters, one placement and even counts", printable(path)));
  if (options.form()) plan.kind = options.form()->kind;
  if (!options.placements().empty()) plan.in_place = options.placements()[0] == Placement::in_place;
  plan.root = options.root();
  return plan;
}

CheckedPlan CheckedPlan::of(const std::string& spelling,
                            const std::function<mscclpp::ExecutionPlan()>& load) {
  CheckedPlan checked{spelling};
  try {
    checked.plan = load();
    checked.report = verify(*checked.plan);
    checked.plan->root = checked.report.root;
  } catch (const MalformedError& error) {
    checked.report = report_of(error);
  }
  return checked;
}

std::string CheckedPlan::text() const {
  const std::string head = fmt::format("{}: {}", printable(spelling), name_of(report.verdict));
  if (!plan || report.verdict == Verdict::malformed) return head + "\n";
  return fmt::format("{}: {}\n  {}; a GPU has at most {}\n  sizes: {}\n", head, describe(*plan),
                     counted(plan->operation_count(), "operation"),
                     counted(plan->most_blocks(), "thread block"), sizes_of(*plan));
}

Json CheckedPlan::json() const {
  Json json = verdict_json(spelling, report);
  if (!plan) return json;
  json.update({{"collective", printable(plan->collective_name())},
               {"ranks", plan->rank_count()},
               {"steps", plan->operation_count()},
               {"in_place", plan->in_place},
               {"out_of_place", !plan->in_place}});
  if (report.verdict != Verdict::malformed)
    json["plan"] = {{"thread_blocks", plan->most_blocks()},
                    {"size_step", size_step_of(*plan)},
                    {"min_bytes", least_size_of(*plan)},
                    {"max_bytes", largest_size_of(*plan)}};
  return json;
}

std::optional<std::string> reason_to_refuse(const mscclpp::ExecutionPlan& plan, std::int64_t bytes) {
  if (bytes % size_step_of(plan) == 0 && bytes >= least_size_of(plan) && bytes <= largest_size_of(plan))
    return std::nullopt;
  return fmt::format("the plan serves only {}, and not {}", sizes_of(plan), counted(bytes, "byte"));
}

std::vector<int> hosts_for_plan(int ranks, const Routes* routes, int ranks_per_node, bool is_round_robin,
                                const Listener& note) {
  constexpr int kUsualGpus = 8;
  std::vector<int> hosts(ranks);
  if (routes != nullptr && !routes->domains().empty()) {
    for (int rank = 0; rank < ranks; ++rank) hosts[rank] = routes->domains()[routes->vertex_of(rank)];
    return hosts;
  }
  if (ranks_per_node == 0 && ranks > kUsualGpus)
    note(fmt::format(
        "note: hosts are taken to have {} GPUs each; --ranks-per-node or --network says otherwise",
        kUsualGpus));
  Grouping groups = consecutive_nodes(ranks, ranks_per_node > 0 ? ranks_per_node : kUsualGpus);
  if (is_round_robin) groups = round_robin_nodes(ranks, static_cast<int>(groups.size()));
  for (int host = 0; host < std::ssize(groups); ++host) {
    for (const int rank : groups[host]) hosts[rank] = host;
  }
  return hosts;
}

bool uses_packets(const Schedule& schedule, std::string_view protocol, std::optional<std::int64_t> size) {
  constexpr std::int64_t kMostBytesForPackets = 1 << 20;
  if (equal_ignoring_case(protocol, "LL128"))
    throw UsageError("MSCCL++ has the protocols Simple and LL, but no LL128");
  if (!protocol.empty()) return equal_ignoring_case(protocol, "LL");
  if (!size && schedule.max_bytes > 0) size = schedule.max_bytes;
  return size ? *size <= kMostBytesForPackets : equal_ignoring_case(schedule.protocol, "LL");
}

void keep_to_plans(SynthesisRequest& request, const Routes& routes, std::string_view protocol) {
  // A chunk has a multiple of 16 bytes, which is two of the widest elements.
  const std::int64_t elements = divisible_elements(Collective(request.kind, routes.ranks(), 1), request.size);
  request.chunks_divide = elements % 2 == 0 ? elements / 2 : elements;
  request.as_loaded = [options = options_to_try(routes, protocol).back(),
                       size = request.size](const Schedule& schedule) {
    const mscclpp::ExecutionPlan plan = to_plan(schedule, options);
    if (size % size_step_of(plan) != 0) throw ScheduleError("its chunks do not divide the size");
    return require_sound(schedule);
  };
}

FastestPlan settle_plan(Synthesis& synthesis, const SynthesisRequest& request, const Routes& routes,
                        std::string_view protocol) {
  FastestPlan fastest = fastest_plan_of(synthesis.best, request, routes, protocol);
  if (synthesis.built_in.empty() || request.chunks > 0) return fastest;
  // The search has timed schedules, and their plans may rank otherwise.
  constexpr int kMostRanksToTryAll = 16;
  std::vector<Algorithm> rivals;
  if (routes.ranks() <= kMostRanksToTryAll) rivals = built_ins_to_try(request.kind, routes.ranks());
  std::erase_if(rivals, [&](const Algorithm& rival) { return rival.spelling() == synthesis.built_in; });
  const bool has_won = synthesis.built_in == synthesis.best.name;
  if (!has_won) rivals.push_back(built_in_algorithm(std::exchange(synthesis.built_in, "")));
  synthesis.built_in_seconds = has_won ? synthesis.best.seconds : kUnlimited;
  synthesis.is_floor = false;
  for (const Algorithm& algorithm : rivals) {
    try {
      Synthesised rival = as_synthesised(algorithm, request, routes);
      if (!rival.verified.report.summary.same_bits) continue;
      FastestPlan its = fastest_plan_of(rival, request, routes, protocol);
      if (rival.seconds >= synthesis.built_in_seconds) continue;
      synthesis.built_in = rival.name;
      synthesis.built_in_seconds = rival.seconds;
      if (rival.seconds >= synthesis.best.seconds) continue;
      synthesis.best = std::move(rival);
      fastest = std::move(its);
    } catch (const ScheduleError&) {
      continue;  // it makes no plan for these ranks and this size
    }
  }
  return fastest;
}

}  // namespace collc::cli
