#include "compiler/schedule/finding.h"

#include <fmt/core.h>

#include "compiler/schedule/text.h"

namespace collc {

std::string to_string(const Place& place) {
  return place.line > 0 ? fmt::format("{}:{}", printable(place.file), place.line) : printable(place.file);
}

std::string_view name_of(Severity severity) {
  if (severity == Severity::error) return "error";
  return severity == Severity::warning ? "warning" : "note";
}

std::string to_string(const Finding& finding) {
  return fmt::format("{}: {}: {}", to_string(finding.place), name_of(finding.severity), finding.message);
}

}  // namespace collc
