#pragma once

#include "runtime/engine/trace.h"
#include "sim/tune/curves.h"

namespace collc {

/// SVG of ranks against time, with a line for each message. Throws UsageError if there is too much to see.
std::string draw_timeline(const std::vector<TraceEvent>& events, int ranks, std::string_view title);

/// SVG of time against size, both logarithmic, with a mark at each of `crossovers`.
std::string draw_curves(const std::vector<Curve>& curves, const std::vector<std::int64_t>& sizes,
                        const std::vector<std::int64_t>& crossovers, std::string_view title);

}  // namespace collc
