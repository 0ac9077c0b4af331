#pragma once

#include "compiler/schedule/block_counts.h"
#include "compiler/topology/routes.h"

namespace collc {

/// Seconds that no schedule can beat: the bytes that must cross some cut of the network, over that cut's
/// bandwidth, or the latency of the longest way that some data must go.
/// 0 for a collective with no definition.
double lower_bound(const Collective& collective, const BlockCounts& counts, std::size_t element_bytes,
                   Routes& routes);

}  // namespace collc
