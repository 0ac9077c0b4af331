#pragma once

#include <optional>

#include "compiler/export/gpu_target.h"
#include "tools/cli/command_line.h"
#include "tools/cli/progress.h"

namespace collc::cli {

/// Writing XML, in our dialect or a GPU runtime's, with the attributes that only loaders care about.
class XmlOutput {
 public:
  explicit XmlOutput(CommandLine& line);
  XmlOutput(const XmlOutput&) = delete;
  XmlOutput& operator=(const XmlOutput&) = delete;

  /// `target` may be null. Warnings go to `progress`.
  void write(VerifiedSchedule& verified, const GpuTarget* target, const std::string& path,
             Progress& progress) const;
  bool has_settings() const { return min_bytes_ || max_bytes_ || !protocol_.empty(); }

 private:
  std::optional<std::int64_t> min_bytes_;
  std::optional<std::int64_t> max_bytes_;
  std::string protocol_;
};

}  // namespace collc::cli
