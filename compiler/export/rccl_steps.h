// rccl's kernels run only `s`, `r`, `cpy` and `re`, and under LL their send ends with no barrier.
#pragma once

#include <vector>

#include "compiler/schedule/schedule.h"

namespace collc {

/// Whether the step receives and does more: `rcs`, `rrc`, `rrs` or `rrcs`.
bool is_fused(const Step& step);

/// The sends of a rank whose source could be overwritten while some of their threads still read it.
std::vector<Dependency> find_unfenced_sends(const Schedule& schedule, const Collective& collective, int rank);

/// A normalised schedule with neither of those. If that makes a lane longer than `steps_per_lane`, sends move
/// to lanes of their own.
Schedule with_rccl_steps(const Schedule& schedule, int steps_per_lane);

}  // namespace collc
