#include "runtime/core/process.h"

#include <fmt/core.h>

#include "compiler/support/text.h"

namespace collc {

std::string Process::whereabouts() const { return fmt::format("(host {}, pid {})", printable(host), pid); }

}  // namespace collc
