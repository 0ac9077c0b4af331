#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "compiler/cli/counts_option.h"
#include "compiler/cli/schedule_options.h"
#include "compiler/cli/size_range.h"
#include "compiler/mscclpp/verify_plan.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "compiler/topology/lower_bound.h"
#include "sim/mscclpp/plan_timing.h"
#include "sim/nccl/library.h"
#include "sim/plot/pictures.h"
#include "tools/cli/network/kernel_option.h"
#include "tools/cli/network/network_options.h"
#include "tools/cli/reports/plans.h"
#include "tools/collsim/commands.h"

namespace collc::cli {
namespace {

/// A collective's name stands for all its built-in algorithms.
std::vector<std::string> expanded(const std::vector<std::string>& spellings) {
  std::vector<std::string> all;
  for (const std::string& spelling : spellings) {
    const std::optional<CollectiveForm> form = names_xml(spelling) ? std::nullopt : find_form(spelling);
    for (const std::string& name : form ? built_in_names(form->kind) : std::vector{spelling})
      all.push_back(form ? std::string(name_of(*form)) + name.substr(name.find('/')) : name);
  }
  return all;
}

std::vector<double> time_sizes(const VerifiedSchedule& verified, const Routes& routes,
                               const std::vector<std::int64_t>& sizes, const std::string& counts,
                               const KernelChoice& kernel) {
  const Schedule& schedule = verified.schedule;
  std::vector<double> seconds(sizes.size());
  if (counts.empty() && !schedule.uneven) {
    const SizeTimer timer(verified, routes, SizeTimer::Skipping::always, kernel);
    std::ranges::transform(sizes, seconds.begin(), [&](std::int64_t size) { return timer.seconds(size); });
    return seconds;
  }
  const Proportions proportions = Proportions::for_schedule(counts, schedule);
  const TimingModel model(schedule, verified.report.summary.buffering, schedule.placements()[0], routes, true,
                          {}, kernel);
  std::ranges::transform(sizes, seconds.begin(), [&](std::int64_t size) {
    return model.predict(proportions.for_largest_buffer(size / sizeof(float)), DataType::float32).seconds;
  });
  return seconds;
}

std::vector<double> time_sizes(const mscclpp::ExecutionPlan& plan, const Routes& routes,
                               const std::vector<std::int64_t>& sizes) {
  for (const std::string& mismatch : mismatches(plan, routes)) print_note("note: " + mismatch);
  std::vector<double> seconds(sizes.size());
  std::ranges::transform(sizes, seconds.begin(), [&](std::int64_t size) {
    return predict(plan, routes, static_cast<double>(size)).seconds;
  });
  return seconds;
}

/// A schedule with no steps, for the plan's collective.
Schedule outline_of(const mscclpp::ExecutionPlan& plan) {
  Schedule outline;
  outline.kind = plan.kind;
  outline.root = plan.root;
  outline.loop_chunks = plan.largest_chunks();
  outline.in_place = plan.in_place;
  outline.out_of_place = !plan.in_place;
  outline.ranks.resize(plan.gpus.size());
  return outline;
}

/// For the collective and the counts of that schedule.
std::vector<double> time_nccl(const Schedule& schedule, const Routes& routes,
                              const std::vector<std::int64_t>& sizes, const std::string& counts) {
  nccl::Library library(routes);
  const int root = schedule.root.value_or(0);
  std::vector<double> seconds(sizes.size());
  std::ranges::transform(sizes, seconds.begin(), [&](std::int64_t size) {
    if (counts.empty() && !schedule.uneven) return library.seconds(schedule.kind, size, root);
    return library.launch({schedule.kind, true}, static_cast<double>(size), root)
        .model(routes, true)
        .predict(Proportions::for_schedule(counts, schedule).for_largest_buffer(size / sizeof(float)),
                 DataType::float32)
        .seconds;
  });
  return seconds;
}

/// By size. An even call's bound grows in step with its bytes.
std::vector<double> bound_sizes(const Schedule& schedule, const Routes& routes,
                                const std::vector<std::int64_t>& sizes, const std::string& counts) {
  const Collective collective = schedule.collective();
  std::vector<double> seconds(sizes.size());
  if (counts.empty() && !schedule.uneven) {
    const Bound of_one = lower_bound(collective, 1, sizeof(float), routes);
    std::ranges::transform(sizes, seconds.begin(), [&](std::int64_t size) {
      return std::max(of_one.latency_seconds,
                      of_one.bandwidth_seconds * static_cast<double>(SizeTimer::count_for(collective, size)));
    });
  } else {
    const Proportions proportions = Proportions::for_schedule(counts, schedule);
    std::ranges::transform(sizes, seconds.begin(), [&](std::int64_t size) {
      return lower_bound(collective, proportions.for_largest_buffer(size / sizeof(float)), sizeof(float),
                         routes)
          .seconds();
    });
  }
  return std::ranges::min(seconds) > 0 ? seconds : std::vector<double>();
}

std::string table_text(const std::vector<Curve>& curves, const std::vector<std::int64_t>& sizes,
                       const std::vector<Winner>& winners) {
  std::string text;
  std::string header = fmt::format("{:>9}", "size");
  for (std::size_t c = 0; c < curves.size(); ++c) {
    text += fmt::format("  [{}] {}\n", c + 1, printable(curves[c].name));
    header += fmt::format("{:>10} ", fmt::format("[{}]", c + 1));
  }
  text += fmt::format("\n{}\n", header);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    text += fmt::format("{:>9}", format_size(static_cast<double>(sizes[i])));
    const std::size_t fastest = std::ranges::lower_bound(winners, sizes[i], {}, &Winner::max_bytes)->curve;
    for (std::size_t c = 0; c < curves.size(); ++c)
      text += fmt::format("{:>10}{}", format_time(curves[c].seconds[i]), c == fastest ? '*' : ' ');
    text += '\n';
  }
  text += "\nThe fastest (*):\n";
  for (const Winner& winner : winners) {
    text += fmt::format("  from {:>9}  {}\n",
                        format_size(static_cast<double>(std::max(winner.min_bytes, sizes[0]))),
                        printable(curves[winner.curve].name));
  }
  return text;
}

Json table_json(const std::vector<Curve>& curves, const std::vector<std::int64_t>& sizes,
                const std::vector<Winner>& winners) {
  Json json{{"sizes", sizes}, {"schedules", Json::array()}, {"crossovers", Json::array()}};
  for (const Curve& curve : curves) {
    Json& times = json["schedules"].emplace_back(Json{{"name", curve.name}})["time_us"];
    for (const double seconds : curve.seconds) times.push_back(seconds * 1e6);
  }
  for (std::size_t i = 1; i < winners.size(); ++i) {
    json["crossovers"].push_back({{"bytes", winners[i].min_bytes},
                                  {"from", curves[winners[i - 1].curve].name},
                                  {"to", curves[winners[i].curve].name}});
  }
  return json;
}

}  // namespace

ExitCode compare_command(CommandLine& line) {
  std::vector<std::string> spellings;
  std::string plot_path;
  line.positionals("SCHEDULE", spellings,
                   "Schedules, MSCCL++ plans, or algorithms such as mine.coll:pieces=4; a collective stands "
                   "for all its built-in ones");
  const ScheduleOptions options(line);
  NetworkOptions network_options(line);
  network_options.offer_library(line, "compare with what it would run");
  const KernelOption kernel(line);
  const SizeRange range(line);
  std::string counts;
  add_counts_option(line, counts);
  line.text("--plot", "FILE", plot_path, "Draw time and bus bandwidth against size: x.svg, x.png or x.pdf");
  line.examples({"collsim compare allreduce/ring allreduce/tree mine.coll --ranks 32 --plot x.svg",
                 "collsim compare alltoall --ranks 64 --network infiniband -b 1K -e 16M"});
  line.parse();
  if (!plot_path.empty()) require_writable_picture(plot_path);

  CurvePlot plot{.curves = {}, .sizes = range.sizes()};
  std::string collective;
  int ranks = 0;
  const bool has_plans = std::ranges::any_of(spellings, names_plan);
  if (has_plans && !counts.empty())
    throw UsageError("--counts is not for plans, whose chunks are all equally large");
  if (has_plans) network_options.expect_gpus();
  for (const std::string& spelling : expanded(spellings)) {
    Progress progress;
    const CompileOptions compile = network_options.compile_options(options, progress, has_plans ? ranks : 0);
    std::optional<mscclpp::ExecutionPlan> plan;
    if (names_plan(spelling)) require_sound(plan.emplace(load_plan(spelling, options)));
    const VerifiedSchedule verified = plan ? VerifiedSchedule{outline_of(*plan), {}}
                                           : verify_with_progress(options.load(spelling, compile), compile);
    const Collective its = verified.schedule.collective();
    const Routes& routes = network_options.routes(its.ranks(), options);
    if (plot.curves.empty()) {
      collective = its.name();
      ranks = its.ranks();
      plot.title = fmt::format("{} on {}, {}", printable(collective), counted(its.ranks(), "rank"),
                               describe(routes.network()));
      plot.bus_factor = its.kind() == CollectiveKind::barrier ? 0 : its.bus_factor();
      if (!plot_path.empty()) plot.bound_seconds = bound_sizes(verified.schedule, routes, plot.sizes, counts);
      if (network_options.has_nccl())
        plot.curves.push_back({"NCCL", time_nccl(verified.schedule, routes, plot.sizes, counts)});
    } else if (its.ranks() != ranks || its.name() != collective) {
      throw UsageError(fmt::format("cannot compare {}, {}, with {} on {}", printable(spelling),
                                   describe(verified.schedule), printable(collective),
                                   counted(ranks, "rank")));
    }
    progress.show(fmt::format("timing {}", printable(spelling)));
    plot.curves.push_back(
        {spelling, plan ? time_sizes(*plan, routes, plot.sizes)
                        : time_sizes(verified, routes, plot.sizes, counts,
                                     kernel.choice_for(verified.schedule, names_xml(spelling)))});
  }

  constexpr double kRoundingMargin = 1e-6;
  const std::vector<Winner> winners = find_winners(plot.curves, plot.sizes, kRoundingMargin);
  for (std::size_t i = 1; i < winners.size(); ++i) plot.crossovers.push_back(winners[i].min_bytes);
  if (!plot_path.empty()) write_picture(plot_path, draw_curves(plot));
  line.json() ? print_json(table_json(plot.curves, plot.sizes, winners))
              : print(plot.title + "\n" + table_text(plot.curves, plot.sizes, winners));
  return kFine;
}

}  // namespace collc::cli
