#include <fmt/core.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "collc/error.h"
#include "compiler/support/examination_socket.h"
#include "tools/collc/commands.h"

namespace collc::cli {
namespace {

constexpr int kPatienceSeconds = 3;
/// One rank may be stopped. If several are, so is the job.
constexpr int kMostTried = 3;

std::string report_of(std::span<const RunningRank> job) {
  std::string silent;
  for (const RunningRank& rank : job.first(std::min<std::size_t>(job.size(), kMostTried))) {
    if (std::optional<std::string> report = rank.ask(kPatienceSeconds)) return *report;
    silent += fmt::format(
        "process {} does not answer: it may be stopped; ask on another of its job's hosts\n", rank.pid);
  }
  return silent;
}

}  // namespace

ExitCode waits_command(CommandLine& line) {
  int pid = 0;
  line.integer("--pid", "PID", pid, 1, std::numeric_limits<int>::max(), "Ask only the job of this process");
  line.examples({"collc waits", "ssh node17 collc waits"});
  line.parse();

  const std::vector<RunningRank> ranks = RunningRank::find_all();
  Json reports = Json::array();
  for (auto first = ranks.begin(); first != ranks.end();) {
    const std::span job(first, std::ranges::upper_bound(ranks, first->job, {}, &RunningRank::job));
    if (pid == 0 || std::ranges::count(job, pid, &RunningRank::pid) > 0) reports.push_back(report_of(job));
    first += std::ssize(job);
  }
  if (reports.empty()) {
    throw UsageError(pid == 0
                         ? "no job of yours uses collc on this host; run this where one of its ranks runs"
                         : fmt::format("process {} is no rank of a job of yours that uses collc", pid));
  }
  if (line.json()) print_json({{"jobs", reports}});
  for (const Json& report : line.json() ? Json::array() : reports) print(report.get<std::string>());
  return kFine;
}

}  // namespace collc::cli
