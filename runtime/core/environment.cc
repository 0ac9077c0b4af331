#include "runtime/core/environment.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <mutex>

#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "runtime/planner/read_once.h"

namespace collc {
namespace {

template <class Value>
Value from_environment(const char* name, Value (*parse)(std::string_view), Value fallback) {
  const std::string text = environment_variable(name);
  try {
    return text.empty() ? fallback : parse(text);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: {}", name, error.what()));
  }
}

bool names_a_thread(std::string_view name) {
  constexpr std::array<std::string_view, 2> kWays{"calls", "thread"};
  return position_among(kWays, name, "a way to make progress") == 1;
}

void warn_of_misspelt_variables() {
  constexpr std::string_view kPrefix = "COLLC_";
  constexpr std::array<std::string_view, 10> kKnown{"DISABLE", "FLIGHT_RECORDS", "JOB",    "NETWORK",
                                                    "PROFILE", "PROGRESS",       "REPORT", "SCHEDULES",
                                                    "TIMEOUT", "TRANSPORT"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable(*entry, std::strcspn(*entry, "="));
    if (!variable.starts_with(kPrefix)) continue;
    const std::string_view name = variable.substr(kPrefix.size());
    if (const std::string guess = did_you_mean(name, kKnown);
        !guess.empty() && std::ranges::count(kKnown, name) == 0)
      std::fprintf(stderr, "collc: warning: nothing reads %s%s\n", printable(variable).c_str(),
                   guess.c_str());
  }
}

}  // namespace

TeamOptions team_options(Consensus& ranks, std::string_view transport, std::optional<double> timeout,
                         std::string_view schedules) {
  TeamOptions options{.schedules = schedules.empty() ? schedules_directory() : std::string(schedules)};
  static std::once_flag first_team;
  std::call_once(first_team, [&] { ranks.rank() == 0 ? warn_of_misspelt_variables() : void(); });
  ranks.agree_on_success([&] {
    options.transport = transport.empty()
                            ? from_environment("COLLC_TRANSPORT", parse_transport, Transport::automatic)
                            : parse_transport(transport);
    options.timeout = timeout ? *timeout : from_environment("COLLC_TIMEOUT", parse_seconds, 0.0);
    options.moves_in_background = from_environment("COLLC_PROGRESS", names_a_thread, false);
  });
  return options;
}

std::string schedules_directory() { return environment_variable("COLLC_SCHEDULES"); }

ScheduleFolder::Pointer agree_on_schedules(Consensus& ranks, const Membership& team,
                                           const std::string& directory) {
  static auto& folders = *new ReadOnce<ScheduleFolder::Pointer>;  // a static destructor may still need it
  const auto read = [&] { return std::make_shared<const ScheduleFolder>(directory, team.host_group()); };
  ScheduleFolder::Pointer folder;
  ranks.require_same_result("the schedules in COLLC_SCHEDULES", [&] {
    if (!directory.empty())
      folder = directory == schedules_directory() ? folders.get(directory, read) : read();
    Context::instance().plans_for(team, folder);
    return folder ? folder->summary() : "none";
  });
  return folder;
}

}  // namespace collc
