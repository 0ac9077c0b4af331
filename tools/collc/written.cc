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

void report_written(const CommandLine& line, const std::string& path, const Schedule& schedule,
                    Verdict verdict, std::string_view more_text, const Json& more_json) {
  if (is_standard_output(path)) return;
  if (!line.json()) {
    return print(fmt::format("{}: {}; {}: {}\n{}", printable(path), describe(schedule),
                             counted(schedule.step_count(), "step"), name_of(verdict), more_text));
  }
  Json json({{"output", path},
             {"verdict", name_of(verdict)},
             {"collective", schedule.collective_name()},
             {"ranks", schedule.rank_count()},
             {"steps", schedule.step_count()}});
  if (!more_json.is_null()) json.update(more_json);
  print_json(json);
}

}  // namespace collc::cli
