#pragma once

#include "compiler/synth/design_trials.h"

namespace collc {

/// Tries one design, from few chunks and lanes up to more, while that gains.
void try_pipelinings(const Design& design, DesignTrials& trials);

}  // namespace collc
