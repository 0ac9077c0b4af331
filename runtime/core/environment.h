#pragma once

#include "compiler/support/environment.h"
#include "runtime/core/team.h"

namespace collc {

/// What is not given comes from COLLC_TRANSPORT, COLLC_TIMEOUT, COLLC_SCHEDULES and COLLC_PROGRESS.
/// Collective: a bad value throws on all ranks.
TeamOptions team_options(Consensus& ranks, std::string_view transport = "",
                         std::optional<double> timeout = {}, std::string_view schedules = "");
std::string schedules_directory();

/// Collective. Null if the directory has no name. The one in COLLC_SCHEDULES is read once in a process's
/// life. Throws on all ranks if they find different schedules there, or wrong ones.
ScheduleFolder::Pointer agree_on_schedules(Consensus& ranks, const Membership& team,
                                           const std::string& directory);

}  // namespace collc
