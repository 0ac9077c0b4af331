#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "collc/error.h"
#include "compiler/support/file_line.h"

namespace collc {

/// A step of a schedule, by position.
struct StepId {
  int rank = 0;
  int lane = 0;
  int step = 0;

  auto operator<=>(const StepId&) const = default;
};

enum class Severity : std::uint8_t { error, warning };

std::string_view name_of(Severity severity);

/// One thing that is wrong with a schedule, or worth knowing about it.
struct Finding {
  Severity severity = Severity::error;
  std::string kind;
  std::string message;  ///< a headline, then any indented lines of detail
  FileLine place{};
  std::vector<StepId> steps{};  ///< to highlight in a drawing
};

/// "ring.xml:12: error: ...", as compilers print.
std::string to_string(const Finding& finding);
/// The findings that are errors, each ending its line.
std::string errors_in(const std::vector<Finding>& findings);

}  // namespace collc
