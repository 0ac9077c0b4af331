#include <fmt/core.h>

#include <filesystem>
#include <fstream>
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

/// 0 if there is none.
pid_t parent_of(pid_t process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  pid_t parent = 0;
  for (std::string word; status >> word;) {
    if (word == "PPid:") status >> parent;
  }
  return parent;
}

bool descends_from(pid_t process, pid_t ancestor) {
  while (process != 0 && process != ancestor) process = parent_of(process);
  return process != 0;
}

std::string why_no_job(pid_t process) {
  if (process == 0)
    return "no job of yours uses collc on this host; run this where one of its ranks runs, or give a rank's "
           "--pid";
  std::error_code unknown;
  if (!std::filesystem::equivalent(fmt::format("/proc/{}/ns/net", process), "/proc/self/ns/net", unknown) &&
      !unknown)
    return fmt::format(
        "process {0} is in a container or on an emulated host; ask there, with: nsenter -t {0} -a collc "
        "waits",
        process);
  return fmt::format(
      "process {} is no rank of a job of yours that uses collc, and has started none on this host", process);
}

}  // namespace

ExitCode waits_command(CommandLine& line) {
  int pid = 0;
  line.integer("--pid", "PID", pid, 1, std::numeric_limits<int>::max(),
               "Ask only the job of this rank or launcher");
  line.examples({"collc waits", "ssh node17 collc waits"});
  line.parse();

  const std::vector<RunningRank> ranks = RunningRank::find_all();
  Json reports = Json::array();
  for (auto first = ranks.begin(); first != ranks.end();) {
    const std::span job(first, std::ranges::upper_bound(ranks, first->job, {}, &RunningRank::job));
    const auto is_meant = [&](const RunningRank& rank) { return pid == 0 || descends_from(rank.pid, pid); };
    if (std::ranges::any_of(job, is_meant)) reports.push_back(report_of(job));
    first += std::ssize(job);
  }
  if (reports.empty()) throw UsageError(why_no_job(pid));
  if (line.json()) print_json({{"jobs", reports}});
  for (const Json& report : line.json() ? Json::array() : reports) print(report.get<std::string>());
  return kFine;
}

}  // namespace collc::cli
