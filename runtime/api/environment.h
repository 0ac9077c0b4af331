#pragma once

#include "collc/communicator.h"
#include "runtime/core/session.h"
#include "runtime/mpi/mpi_bootstrap.h"

namespace collc {

/// The value, or nothing if it is not set.
std::string environment_variable(const char* name);

/// The options given, completed from COLLC_TRANSPORT and COLLC_TIMEOUT.
/// Collective: a bad value throws on all ranks.
SessionOptions session_options(const CommunicatorOptions& options, MpiBootstrap& bootstrap);
/// The same from COLLC_SCHEDULES.
std::string schedules_directory(const CommunicatorOptions& options = {});

}  // namespace collc
