// Times candidates for one collective against each other on the real job. All ranks get the same times.
#pragma once

#include "runtime/harness/job.h"
#include "sim/tune/race.h"

namespace collc::cli {

/// As `race`, out of place and in the order of the entrants. Where a schedule is not near the best, its time
/// is a rough one.
std::vector<Curve> measured_race(Job& job, const std::vector<Entrant>& entrants,
                                 const std::vector<std::int64_t>& sizes, const RaceOptions& options);

}  // namespace collc::cli
