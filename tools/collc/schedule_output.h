#pragma once

#include <optional>

#include "compiler/cli/command_line.h"
#include "compiler/cli/progress.h"
#include "compiler/export/gpu_target.h"
#include "compiler/export/mscclpp_plan.h"
#include "tools/collc/written.h"

namespace collc::cli {

/// What is known of the calls that a file is for.
struct IntendedUse {
  std::int64_t size = 0;  ///< 0 if it is not known
  bool may_span_hosts = true;
};

/// Writing a schedule, in our dialect or a GPU runtime's, with the attributes that only loaders care about.
class ScheduleOutput {
 public:
  explicit ScheduleOutput(CommandLine& line);
  ScheduleOutput(const ScheduleOutput&) = delete;
  ScheduleOutput& operator=(const ScheduleOutput&) = delete;

  /// `target` may be null. Warnings go to `progress`.
  void write(VerifiedSchedule& verified, const GpuTarget* target, const std::string& path, Progress& progress,
             const IntendedUse& use = {}) const;
  /// As `write` would write it. Throws ScheduleError if the loader would not run it for that use.
  VerifiedSchedule converted(Schedule schedule, const GpuTarget& target, const IntendedUse& use) const;
  /// The schedule as a plan for MSCCL++, in this range of sizes.
  Written write_plan(Schedule schedule, const PlanOptions& options, const std::string& path,
                     Progress& progress) const;
  /// For that, unless `--proto` says.
  bool uses_packets(Schedule schedule, std::optional<std::int64_t> size) const;
  /// Throws UsageError if the options leave out this size.
  void require_in_range(std::int64_t size) const;
  /// Of --proto, or empty.
  const std::string& protocol() const { return protocol_; }
  bool has_settings() const { return min_bytes_ || max_bytes_ || !protocol_.empty(); }

 private:
  void apply_settings(Schedule& schedule) const;
  bool picks_protocol(const IntendedUse& use) const { return protocol_.empty() && use.may_span_hosts; }

  std::optional<std::int64_t> min_bytes_;
  std::optional<std::int64_t> max_bytes_;
  std::string protocol_;
};

}  // namespace collc::cli
