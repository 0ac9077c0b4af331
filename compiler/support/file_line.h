#pragma once

#include <string>

#include "collc/error.h"
#include "compiler/support/text.h"

namespace collc {

/// Line 0 stands for the file as a whole.
struct FileLine {
  std::string file;
  int line = 0;
};

/// "ring.xml:12", or "ring.xml".
inline std::string to_string(const FileLine& place) {
  return printable(place.file) + (place.line > 0 ? ":" + std::to_string(place.line) : "");
}

/// A file that cannot be read as what it should be at all.
class MalformedError : public ScheduleError {
 public:
  MalformedError(FileLine place, std::string complaint)
      : ScheduleError(to_string(place) + ": error: " + complaint),
        place_(std::move(place)),
        complaint_(std::move(complaint)) {}

  const FileLine& place() const { return place_; }
  const std::string& complaint() const { return complaint_; }

 private:
  FileLine place_;
  std::string complaint_;
};

}  // namespace collc
