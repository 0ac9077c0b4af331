// Which calls a GPU runtime runs a file for. For all others it uses its own algorithms, and says nothing.
#pragma once

#include <optional>
#include <string>

#include "compiler/export/gpu_target.h"

namespace collc {

/// What the chunks of a block must divide, for a loader to choose the file at this size whatever the type.
/// No call has a size that does not split into blocks, so a block is then taken to be a power of two.
std::int64_t divisible_elements(const Collective& collective, std::int64_t size);

/// In bytes. `schedule` is in the target's dialect, with standard sizes.
std::int64_t largest_size_chosen(const Schedule& schedule, const GpuTarget& target);

/// Why the loader would pass over such a schedule at this size; nothing if it would run it.
std::optional<std::string> reason_to_skip(const Schedule& schedule, const GpuTarget& target,
                                          std::int64_t size);

}  // namespace collc
