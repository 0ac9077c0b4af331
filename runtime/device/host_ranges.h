#pragma once

namespace collc {

/// Whether the address is in the program's own data, its main heap or this thread's stack. Short calls mostly
/// have their buffers there, and asking a driver would take as long as the call. False proves nothing.
bool is_surely_host_memory(const void* address);

}  // namespace collc
