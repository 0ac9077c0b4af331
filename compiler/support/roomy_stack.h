#pragma once

#include <functional>

namespace collc {

/// Parsers and the interpreter recurse, and their limits are set for the usual stack of a program. A caller's
/// thread may have far less, so the action then runs on a thread of ours. It throws what the action throws.
void run_on_roomy_stack(const std::function<void()>& action);

}  // namespace collc
