// Tries designs, and ways to pipeline them, until one is near the bound.
#pragma once

#include "compiler/synth/synthesis.h"

namespace collc {

/// None if nothing fits the request. The same request always gets the same.
std::optional<Synthesised> best_design(const SynthesisRequest& request, const Routes& routes,
                                       const Judge& judge);

}  // namespace collc
