#pragma once

#include <functional>

namespace collc {

/// Starts a thread that is never joined, and never sees a signal that is meant for the program. Throws
/// RunError.
void start_quiet_thread(std::function<void()> work);

}  // namespace collc
