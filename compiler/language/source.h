#pragma once

#include <string>
#include <string_view>

#include "collc/error.h"

namespace collc {

/// The text of a `.coll` file.
struct Source {
  std::string name;  ///< a path, or for a built-in file its path under algorithms/
  std::string text;
  bool built_in = false;
};

struct SourcePosition {
  const Source* source = nullptr;
  int line = 1;
  int offset = 0;  ///< in bytes, from the start of the text
};

/// "ring.coll:5:5". Columns count characters.
std::string to_string(SourcePosition position);

/// A `require` failed: the program is not wrong, only not meant for these ranks or parameters.
class UnmetRequirement : public ScheduleError {
 public:
  UnmetRequirement(const ScheduleError& located, std::string reason)
      : ScheduleError(located), reason(std::move(reason)) {}

  std::string reason;  ///< the message alone
};

/// Throws a ScheduleError that shows the source line with a caret, followed by `notes`.
[[noreturn]] void fail_at(SourcePosition position, std::string_view message, std::string_view notes = "");

}  // namespace collc
