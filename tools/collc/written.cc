#include "tools/collc/written.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "tools/cli/program.h"
#include "tools/cli/schedule_options.h"

namespace collc::cli {

void check_output(const CommandLine& line, const std::string& input, const std::string& output) {
  if (line.json() && is_standard_output(output))
    throw UsageError("--json needs standard output for itself; give -o a file");
  std::error_code missing;
  if (std::filesystem::equivalent(input, output, missing) || output.ends_with(".coll")) {
    throw UsageError(
        fmt::format("writing {} would overwrite a source; choose another name", printable(output)));
  }
}

void report_written(const CommandLine& line, const std::string& path, const Schedule& schedule,
                    Verdict verdict) {
  if (is_standard_output(path)) return;
  if (!line.json()) {
    return print(fmt::format("{}: {}; {}: {}\n", printable(path), describe(schedule),
                             counted(schedule.step_count(), "step"), name_of(verdict)));
  }
  print_json({{"output", path},
              {"verdict", name_of(verdict)},
              {"collective", schedule.collective_name()},
              {"ranks", schedule.rank_count()},
              {"steps", schedule.step_count()}});
}

}  // namespace collc::cli
