#pragma once

#include <optional>

#include "compiler/export/gpu_target.h"
#include "tools/cli/command_line.h"

namespace collc::cli {

/// Writing XML, in our dialect or a GPU runtime's, with the attributes that only loaders care about.
class XmlOutput {
 public:
  explicit XmlOutput(CommandLine& line);
  XmlOutput(const XmlOutput&) = delete;
  XmlOutput& operator=(const XmlOutput&) = delete;

  /// `target` may be null. Warnings go to standard error.
  void write(VerifiedSchedule& verified, const GpuTarget* target, const std::string& path) const;

 private:
  std::optional<std::int64_t> min_bytes_;
  std::optional<std::int64_t> max_bytes_;
  std::string protocol_;
};

/// Throws UsageError if writing to `output` would destroy `input`.
void refuse_to_overwrite(const std::string& input, const std::string& output);

/// Tells what was written, unless that went to standard output itself.
void report_written(const CommandLine& line, const std::string& path, const Schedule& schedule,
                    Verdict verdict);

}  // namespace collc::cli
