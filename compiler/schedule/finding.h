#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "collc/error.h"

namespace collc {

/// A step of a schedule, by position.
struct StepId {
  int rank = 0;
  int lane = 0;
  int step = 0;

  auto operator<=>(const StepId&) const = default;
};

/// A place in a file. Line 0 stands for the file as a whole.
struct Place {
  std::string file;
  int line = 0;
};

/// "ring.xml:12", or "ring.xml".
std::string to_string(const Place& place);

enum class Severity : std::uint8_t { error, warning };

std::string_view name_of(Severity severity);

/// One thing that is wrong with a schedule, or worth knowing about it.
struct Finding {
  Severity severity = Severity::error;
  std::string kind;
  std::string message;  ///< a headline, then any indented lines of detail
  Place place{};
  std::vector<StepId> steps{};  ///< to highlight in a drawing
};

/// "ring.xml:12: error: ...", as compilers print.
std::string to_string(const Finding& finding);
/// Those that are errors, each ending its line.
std::string errors_in(const std::vector<Finding>& findings);

/// A file that cannot be made into a `Schedule` at all.
class MalformedError : public ScheduleError {
 public:
  MalformedError(Place place, std::string message)
      : MalformedError(
            Finding{.kind = "malformed", .message = std::move(message), .place = std::move(place)}) {}

  const Finding& finding() const { return finding_; }

 private:
  explicit MalformedError(Finding finding)
      : ScheduleError(to_string(finding)), finding_(std::move(finding)) {}

  Finding finding_;
};

}  // namespace collc
