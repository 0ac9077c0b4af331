// Plans that need no schedule: each block goes straight to one peer.
#pragma once

#include "runtime/engine/plan.h"

namespace collc {

/// Block i of the input leaves through `sends[i]`, and block i of the output comes through `receives[i]`. One
/// with no peer stays as it is. A send to the rank itself meets the receive with the same index. With
/// `uneven`, blocks may differ in size. Ranks whose plans have the same `name` can work together.
Plan plan_exchange(std::string name, int rank, std::span<const QueueId> sends,
                   std::span<const QueueId> receives, bool uneven);

}  // namespace collc
