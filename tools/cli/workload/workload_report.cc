#include "tools/cli/workload/workload_report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "sim/plot/pictures.h"

namespace collc::cli {

WorkloadReport::WorkloadReport(WorkloadStudy& study, const std::string& schedules)
    : study_(study),
      workload_(study.workload()),
      free_seconds_(study.seconds_with_free_calls()),
      result_(study.simulate(schedules)),
      seconds_(result_.times.seconds),
      exposed_seconds_(std::max(seconds_ - free_seconds_, 0.0)),
      analysis_(analyse(workload_, *result_.models, result_.times)),
      busiest_links_(busiest_links(study.routes(), result_.times.link_bytes, seconds_)) {}

std::vector<int> WorkloadReport::ranks_on_path() const {
  std::set<int> ranks;
  for (const WorkloadAnalysis::Step& step : analysis_.path)
    ranks.insert(workload_.activities[step.activity].rank);
  return {ranks.begin(), ranks.end()};
}

std::vector<std::string> WorkloadReport::assumptions() const {
  std::vector<std::string> all = workload_.assumptions;
  if (const std::int64_t outlined = result_.times.outlined_meetings; outlined > 0)
    all.push_back(fmt::format("{} of the calls go in outline, as loads on their links (--every-message)",
                              with_commas(outlined)));
  if (std::optional<std::string> warning = study_.choices().warning_of_folder())
    all.push_back(*std::move(warning));
  return all;
}

std::string WorkloadReport::table_of_calls() const {
  constexpr std::size_t kMostRows = 12;
  constexpr std::string_view kRow = "{:<16}{:>10}{:>7}{:>10}{:>10}{:>10}  {}\n";
  if (analysis_.calls.empty()) return "";
  std::string text =
      "\n" + fmt::format(kRow, "call", "size", "ranks", "count", "each", "critical", "algorithm");
  for (const auto& [name, bytes, ranks, algorithm, count, seconds, critical_seconds] :
       std::span(analysis_.calls).first(std::min(analysis_.calls.size(), kMostRows))) {
    text += fmt::format(kRow, name, format_size(static_cast<double>(bytes)), ranks, with_commas(count),
                        format_time(seconds / static_cast<double>(count)), format_time(critical_seconds),
                        printable(algorithm));
  }
  if (analysis_.calls.size() <= kMostRows) return text;
  return text +
         fmt::format("and {}; --json lists all\n",
                     counted(static_cast<std::int64_t>(analysis_.calls.size() - kMostRows), "more row"));
}

std::string WorkloadReport::text(std::string_view title) const {
  std::string text;
  const auto add_line = [&](std::string_view label, std::string_view words) {
    text += fmt::format("{:<15}{}\n", label, words);
  };
  const Routes& routes = study_.routes();
  const std::size_t hosts = routes.hosts().size();
  add_line("workload", fmt::format("{}: {}, {}", printable(title), counted(routes.ranks(), "rank"),
                                   counted(std::ssize(workload_.meetings), "call")));
  add_line("network", fmt::format("{}{}; algorithms are chosen {}", describe(routes.network()),
                                  hosts > 0 ? ", " + counted(static_cast<std::int64_t>(hosts), "host") : "",
                                  study_.has_nccl()    ? "as by NCCL"
                                  : study_.has_model() ? "as by a job that has this network in COLLC_NETWORK"
                                                       : "as by a job that sets no COLLC_NETWORK"));
  add_line("time", format_time(seconds_) +
                       (workload_.recorded_seconds
                            ? fmt::format("; it was recorded in {}", format_time(*workload_.recorded_seconds))
                            : ""));
  add_line("exposed",
           fmt::format("{} of communication, {:.0f}% of the time, that no computation hides",
                       format_time(exposed_seconds_), seconds_ > 0 ? 100 * exposed_seconds_ / seconds_ : 0));
  if (const std::vector<int> ranks = ranks_on_path(); !ranks.empty())
    add_line(
        "critical path",
        fmt::format("{} computing + {} in calls, on rank{} {}", format_time(analysis_.path_computing),
                    format_time(analysis_.path_communicating), ranks.size() > 1 ? "s" : "", listed(ranks)));
  for (const Prediction::LinkLoad& link : busiest_links_)
    add_line(
        &link == busiest_links_.data() ? "busiest links" : "",
        fmt::format("{}: {}, busy {:.0f}% of the time", link.name, format_size(link.bytes), link.busy * 100));
  text += table_of_calls();
  for (std::string_view before = "\n"; const std::string& assumption : assumptions())
    text += fmt::format("{}assumed: {}\n", std::exchange(before, ""), assumption);
  return text;
}

Json WorkloadReport::json() const {
  constexpr std::size_t kMostSteps = 1000;
  Json calls = Json::array();
  for (const auto& [name, bytes, ranks, algorithm, count, seconds, critical_seconds] : analysis_.calls) {
    calls.push_back({{"collective", name},
                     {"bytes", bytes},
                     {"ranks", ranks},
                     {"count", count},
                     {"time_us", seconds * 1e6},
                     {"critical_us", critical_seconds * 1e6},
                     {"algorithm", printable(algorithm)}});
  }
  std::vector<WorkloadAnalysis::Step> longest = analysis_.path;
  std::ranges::stable_sort(longest, std::greater(),
                           [](const WorkloadAnalysis::Step& step) { return step.end - step.begin; });
  longest.resize(std::min(longest.size(), kMostSteps));
  std::ranges::sort(longest, {}, &WorkloadAnalysis::Step::begin);
  Json steps = Json::array();
  for (const auto& [activity, begin, end] : longest) {
    steps.push_back({{"rank", workload_.activities[activity].rank},
                     {"what", workload_.describe(workload_.activities[activity])},
                     {"begin_us", begin * 1e6},
                     {"end_us", end * 1e6}});
  }
  Json links = Json::array();
  for (const auto& [name, bytes, busy] : busiest_links_)
    links.push_back({{"link", name}, {"bytes", bytes}, {"busy", busy}});
  Json ranks = Json::array();
  for (const std::vector<Stall>& stalls : analysis_.stalls) {
    double late = 0;
    double moving = 0;
    for (const auto& [begin, late_until, end] : stalls) {
      late += late_until - begin;
      moving += end - late_until;
    }
    ranks.push_back({{"late_us", late * 1e6}, {"moving_us", moving * 1e6}});
  }
  return {{"ranks", workload_.ranks.size()},
          {"time_us", seconds_ * 1e6},
          {"exposed_us", exposed_seconds_ * 1e6},
          {"recorded_us", workload_.recorded_seconds ? Json(*workload_.recorded_seconds * 1e6) : Json()},
          {"critical_path",
           {{"computing_us", analysis_.path_computing * 1e6},
            {"communicating_us", analysis_.path_communicating * 1e6},
            {"steps", steps}}},
          {"busiest_links", links},
          {"calls", calls},
          {"by_rank", ranks},
          {"assumptions", assumptions()}};
}

std::string WorkloadReport::timeline(std::string_view title) const {
  return draw_stalls(analysis_.stalls, seconds_,
                     fmt::format("{} on {}", title, describe(study_.routes().network())));
}

}  // namespace collc::cli
