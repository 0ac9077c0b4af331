// Networks and what the simulator finds on them, for `collsim` and the Python package.
#pragma once

#include "compiler/cli/program.h"
#include "compiler/topology/lower_bound.h"
#include "sim/replay/replay.h"
#include "sim/timing/timing.h"

namespace collc::cli {

/// "dgx1: 8 ranks on 1 host, 0 switches, 16 links".
std::string heading(const Routes& routes);
Json to_json(const Routes& routes);

/// For a call of this size.
Json to_json(const Prediction& prediction, const Bound& bound, const Collective& collective,
             std::size_t bytes);
std::string draw_load(const Routes& routes, const Prediction& prediction, std::string_view title);

/// Throws RunError unless this machine has room for a replay. `remedy` says how to do without one.
void require_memory_for(const Schedule& schedule, const ReplayOptions& options, std::string_view remedy);

}  // namespace collc::cli
