#include "compiler/schedule/finding.h"

#include <fmt/core.h>

#include "compiler/support/text.h"

namespace collc {

std::string_view name_of(Severity severity) { return severity == Severity::error ? "error" : "warning"; }

std::string to_string(const Finding& finding) {
  return fmt::format("{}: {}: {}", to_string(finding.place), name_of(finding.severity), finding.message);
}

std::string errors_in(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::error) text += to_string(finding) + "\n";
  }
  return text;
}

}  // namespace collc
