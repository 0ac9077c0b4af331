// What `collc synth` and the Python package do with a schedule that synthesis has found.
#pragma once

#include "compiler/synth/synthesis.h"
#include "compiler/topology/lower_bound.h"
#include "sim/timing/kernel.h"

namespace collc::cli {

/// For floats: the request's uneven counts, or else those of its size.
BlockCounts counts_of(const SynthesisRequest& request, const Collective& collective);
Bound bound_of(const SynthesisRequest& request, const Routes& routes, BoundOf subject);
VerifiedSchedule with_instances(const Synthesised& found, const SynthesisRequest& request, int instances);

/// On GPUs, gives the schedule the protocol and the instances that it was judged with, as far as a loader
/// takes them, and times it as it is then written. The result has the instances as its blocks for a lane.
/// Elsewhere it does nothing.
std::optional<GpuKernel> settle_kernel(Synthesised& best, const SynthesisRequest& request,
                                       const Routes& routes, std::optional<Protocol> protocol = {});

}  // namespace collc::cli
