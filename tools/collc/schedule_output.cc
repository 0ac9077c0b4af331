#include "tools/collc/schedule_output.h"

#include <fmt/core.h>

#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "compiler/xml/xml_writer.h"
#include "tools/cli/reports/plans.h"

namespace collc::cli {

ScheduleOutput::ScheduleOutput(CommandLine& line) {
  line.size("--min-bytes", min_bytes_, "The smallest size that loaders should use it for");
  line.size("--max-bytes", max_bytes_, "The largest (default: no limit, or what a GPU runtime can run)");
  line.option("--proto", "NAME",
              "For GPU runtimes: Simple, LL or LL128 (default: Simple, or LL where that may hang)",
              [this](const std::string& name) {
                protocol_ = find_protocol(name).value_or("");
                if (protocol_.empty())
                  throw UsageError(fmt::format("{} is none of Simple, LL and LL128", in_quotes(name)));
              });
}

void ScheduleOutput::apply_settings(Schedule& schedule) const {
  schedule.min_bytes = min_bytes_.value_or(schedule.min_bytes);
  schedule.max_bytes = max_bytes_.value_or(schedule.max_bytes);
  if (!protocol_.empty()) schedule.protocol = protocol_;
  if (schedule.max_bytes > 0 && schedule.min_bytes > schedule.max_bytes) {
    throw UsageError(
        fmt::format("--min-bytes {} is above --max-bytes {}", schedule.min_bytes, schedule.max_bytes));
  }
}

void ScheduleOutput::require_in_range(std::int64_t size) const {
  if (min_bytes_ > size)
    throw UsageError(fmt::format("--min-bytes {} is above --size {}", *min_bytes_, size));
  if (max_bytes_ > 0 && max_bytes_ < size)
    throw UsageError(fmt::format("--max-bytes {} is below --size {}", *max_bytes_, size));
}

VerifiedSchedule ScheduleOutput::converted(Schedule schedule, const GpuTarget& target,
                                           const IntendedUse& use) const {
  apply_settings(schedule);
  if (picks_protocol(use)) schedule.protocol = protocol_between_hosts(schedule);
  if (target.is_msccl() && max_bytes_ > 0 && max_bytes_ < INT64_MAX)
    ++schedule.max_bytes;  // it is exclusive there
  return convert_for_target(schedule, target, use.size);
}

bool ScheduleOutput::uses_packets(Schedule schedule, std::optional<std::int64_t> size) const {
  apply_settings(schedule);
  return cli::uses_packets(schedule, protocol_, size);
}

Written ScheduleOutput::write_plan(Schedule schedule, const PlanOptions& options, const std::string& path,
                                   Progress& progress) const {
  if (is_directory_name(path)) throw UsageError("MSCCL++ loads one file, not a directory");
  apply_settings(schedule);
  progress.show("converting for MSCCL++, and verifying the plan");
  const ExportedPlan exported = export_plan(schedule, options);
  write_file(path, exported.json);
  for (const Finding& finding : exported.report.findings) progress.note(to_string(finding));
  return Written::of(exported.plan, exported.report.verdict);
}

void ScheduleOutput::write(VerifiedSchedule& verified, const GpuTarget* target, const std::string& path,
                           Progress& progress, const IntendedUse& use) const {
  Schedule& schedule = verified.schedule;
  if (target == nullptr) {
    apply_settings(schedule);
  } else {
    if (is_directory_name(path))
      throw UsageError(fmt::format("{} loads one file, not a directory", target->name));
    progress.show(fmt::format("converting for {}", target->name));
    const bool avoids_hang = picks_protocol(use) && protocol_between_hosts(schedule) != schedule.protocol;
    verified = converted(schedule, *target, use);
    if (avoids_hang) {
      progress.note(
          fmt::format("note: the protocol is LL, since {} under Simple may hang between hosts; within one "
                      "host, --proto Simple is faster",
                      name_of(schedule.kind)));
    }
  }
  progress.show(fmt::format("writing {}", printable(path)));
  write_schedule(schedule, path, target != nullptr ? XmlExtensions::omit : XmlExtensions::keep);
  for (const Finding& finding : verified.report.findings) progress.note(to_string(finding));
}

}  // namespace collc::cli
