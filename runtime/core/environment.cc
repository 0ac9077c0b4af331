#include "runtime/core/environment.h"

#include <fmt/core.h>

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

}  // namespace

TeamOptions team_options(Consensus& ranks, std::string_view transport, std::optional<double> timeout,
                         std::string_view schedules) {
  TeamOptions options{.schedules = schedules.empty() ? schedules_directory() : std::string(schedules)};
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
