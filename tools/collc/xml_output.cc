#include "tools/collc/xml_output.h"

#include <fmt/core.h>

#include "compiler/support/text.h"
#include "compiler/xml/xml_writer.h"

namespace collc::cli {

XmlOutput::XmlOutput(CommandLine& line) {
  line.size("--min-bytes", min_bytes_, "The smallest size that loaders should use it for");
  line.size("--max-bytes", max_bytes_, "The largest (default: no limit, or what a GPU runtime can run)");
  line.option("--proto", "NAME", "For GPU runtimes: Simple (default), LL or LL128",
              [this](const std::string& name) {
                protocol_ = find_protocol(name).value_or("");
                if (protocol_.empty())
                  throw UsageError(fmt::format("{} is none of Simple, LL and LL128", in_quotes(name)));
              });
}

void XmlOutput::write(VerifiedSchedule& verified, const GpuTarget* target, const std::string& path,
                      Progress& progress) const {
  Schedule& schedule = verified.schedule;
  schedule.min_bytes = min_bytes_.value_or(schedule.min_bytes);
  schedule.max_bytes = max_bytes_.value_or(schedule.max_bytes);
  if (!protocol_.empty()) schedule.protocol = protocol_;
  if (schedule.max_bytes > 0 && schedule.min_bytes > schedule.max_bytes) {
    throw UsageError(
        fmt::format("--min-bytes {} is above --max-bytes {}", schedule.min_bytes, schedule.max_bytes));
  }
  if (target != nullptr) {
    if (is_directory_name(path))
      throw UsageError(fmt::format("{} loads one file, not a directory", target->name));
    if (target->is_msccl() && max_bytes_ > 0 && max_bytes_ < INT64_MAX)
      ++schedule.max_bytes;  // it is exclusive there
    progress.show(fmt::format("converting for {}", target->name));
    verified = convert_for_target(schedule, *target);
  }
  progress.show(fmt::format("writing {}", printable(path)));
  write_schedule(schedule, path, target != nullptr ? XmlExtensions::omit : XmlExtensions::keep);
  for (const Finding& finding : verified.report.findings) progress.note(to_string(finding));
}

}  // namespace collc::cli
