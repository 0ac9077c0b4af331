#include "tools/collc/written.h"

#include <fmt/core.h>

#include "compiler/cli/schedule_options.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "compiler/xml/xml_writer.h"

namespace collc::cli {

void check_output(const CommandLine& line, const std::string& output, Sources sources) {
  if (line.json() && is_standard_output(output))
    throw UsageError("--json needs standard output for itself; give -o a file");
  if (sources == Sources::are_kept && output.ends_with(".coll")) {
    throw UsageError(
        fmt::format("writing {} would overwrite a source; choose another name", printable(output)));
  }
  if (!is_directory_name(output)) require_writable(output);
}

Written Written::of(const Schedule& schedule, Verdict verdict) {
  return {fmt::format("{}; {}", describe(schedule), counted(schedule.step_count(), "step")),
          std::string(schedule.collective_name()), schedule.rank_count(), schedule.step_count(), verdict};
}

Written Written::of(const mscclpp::ExecutionPlan& plan, Verdict verdict) {
  return {
      fmt::format("{}; {} in up to {} a GPU", describe(plan), counted(plan.operation_count(), "operation"),
                  counted(plan.most_blocks(), "thread block")),
      printable(plan.collective_name()), plan.rank_count(), plan.operation_count(), verdict};
}

void report_written(const CommandLine& line, const std::string& path, const Written& written,
                    std::string_view more_text, const Json& more_json) {
  if (is_standard_output(path)) return;
  if (!line.json())
    return print(fmt::format("{}: {}: {}\n{}", printable(path), written.description, name_of(written.verdict),
                             more_text));
  Json json({{"output", path},
             {"verdict", name_of(written.verdict)},
             {"collective", written.collective},
             {"ranks", written.ranks},
             {"steps", written.steps}});
  if (!more_json.is_null()) json.update(more_json);
  print_json(json);
}

}  // namespace collc::cli
