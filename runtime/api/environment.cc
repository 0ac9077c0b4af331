#include "runtime/api/environment.h"

#include <fmt/core.h>

#include <cstdlib>

#include "compiler/support/units.h"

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

}  // namespace

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

SessionOptions session_options(const CommunicatorOptions& options, MpiBootstrap& bootstrap) {
  SessionOptions result{.on_idle = [&bootstrap] { bootstrap.keep_mpi_moving(); }};
  bootstrap.agree_on_success([&] {
    result.transport = options.transport.empty()
                           ? from_environment("COLLC_TRANSPORT", parse_transport, Transport::automatic)
                           : parse_transport(options.transport);
    result.timeout =
        options.timeout ? options.timeout->count() : from_environment("COLLC_TIMEOUT", parse_seconds, 0.0);
  });
  bootstrap.set_timeout(result.timeout);
  return result;
}

std::string schedules_directory(const CommunicatorOptions& options) {
  return options.schedules.empty() ? environment_variable("COLLC_SCHEDULES") : options.schedules;
}

}  // namespace collc
