#include "tools/collc/xml_output.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "compiler/schedule/text.h"
#include "compiler/schedule/xml_writer.h"
#include "tools/cli/program.h"
#include "tools/cli/schedule_options.h"

namespace collc::cli {

XmlOutput::XmlOutput(CommandLine& line) {
  line.size("--min-bytes", min_bytes_, "The smallest size that loaders should use it for");
  line.size("--max-bytes", max_bytes_, "The largest (default: no limit; 128M for msccl)");
  line.option("--proto", "NAME", "For GPU runtimes: Simple (default), LL or LL128",
              [this](const std::string& name) {
                for (const char* known : {"Simple", "LL", "LL128"}) {
                  if (equal_ignoring_case(name, known)) protocol_ = known;
                }
                if (protocol_.empty())
                  throw UsageError(fmt::format("{} is none of Simple, LL and LL128", in_quotes(name)));
              });
}

void XmlOutput::write(VerifiedSchedule& verified, const GpuTarget* target, const std::string& path) const {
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
    verified = require_sound(convert_for_target(schedule, *target));
    std::ranges::copy(check_for_target(schedule, verified.report, *target),
                      std::back_inserter(verified.report.findings));
  }
  write_schedule(schedule, path, target != nullptr ? XmlExtensions::omit : XmlExtensions::keep);
  for (const Finding& finding : verified.report.findings) print_note(to_string(finding));
}

void refuse_to_overwrite(const std::string& input, const std::string& output) {
  std::error_code missing;
  if (std::filesystem::equivalent(input, output, missing) || output.ends_with(".coll")) {
    throw UsageError(
        fmt::format("writing {} would overwrite a source; choose another name", printable(output)));
  }
}

void report_written(const CommandLine& line, const std::string& path, const Schedule& schedule,
                    Verdict verdict) {
  if (path == "-" || path == "/dev/stdout") return;
  if (!line.json()) {
    return print(fmt::format("{}: {}; {}: {}\n", printable(path), describe(schedule),
                             counted(schedule.step_count(), "step"), name_of(verdict)));
  }
  print_json({{"output", path},
              {"verdict", name_of(verdict)},
              {"collective", schedule.collective().name()},
              {"ranks", schedule.rank_count()},
              {"steps", schedule.step_count()}});
}

}  // namespace collc::cli
