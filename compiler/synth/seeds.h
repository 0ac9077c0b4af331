// The known algorithms for hosts with several NICs, with parameters to suit the network. A search starts from
// the best of them, and on most clusters of GPUs has little left to do.
#pragma once

#include "compiler/synth/synthesis.h"

namespace collc {

/// Among many ranks, those for several NICs are too large to try on every network, and only come as seeds.
std::vector<Algorithm> built_ins_to_try(CollectiveKind kind, int ranks);

/// The most promising first. None unless the ranks of a host have links of their own.
std::vector<Algorithm> seeds_for(const SynthesisRequest& request, const Routes& routes);

/// It is compiled, and has its source.
Synthesised as_synthesised(const Algorithm& built_in, const SynthesisRequest& request, const Routes& routes);

}  // namespace collc
