// A GPU connection is a ring of a few slots, and a sender waits for a free one. A step takes one slot while
// its chunks fit in it together, and at large sizes one for each chunk. So a schedule that finishes at small
// sizes can hang at large ones.
#pragma once

#include <cstdint>
#include <optional>

#include "compiler/export/gpu_target.h"

namespace collc {

struct SlotShortage {
  int slots;                ///< that a connection has
  int needed;               ///< at the smallest size that hangs
  std::int64_t safe_bytes;  ///< no size up to this hangs; 0 if all do
};

/// False for a schedule that sends too many chunks to examine one by one.
bool can_count_slots(const Schedule& schedule);

/// With the loader's default buffer sizes. None if no size hangs, or if the slots cannot be counted.
/// The schedule must not be malformed, and must have standard sizes.
std::optional<SlotShortage> find_slot_shortage(const Schedule& schedule, const GpuTarget& target);

}  // namespace collc
