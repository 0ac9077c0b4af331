// Respells steps and their waits in the forms that the GPU loaders take.
#pragma once

#include "compiler/schedule/schedule.h"

namespace collc {

/// The schedule's work with no `<copy>`, no empty lane, no step of more than `largest_count` chunks, and nops
/// only where the GPU loaders take them. It sets `Step::awaited` afresh.
Schedule normalise_steps(const Schedule& schedule, int largest_count);

}  // namespace collc
