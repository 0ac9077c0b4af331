#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "compiler/schedule/text.h"
#include "compiler/schedule/xml_writer.h"
#include "tools/cli/schedule_options.h"
#include "tools/collc/commands.h"

namespace collc::cli {

ExitCode compile_command(CommandLine& line) {
  std::string algorithm;
  std::string output;
  line.positional("ALGORITHM", algorithm, "A built-in name (see `collc list`) or a .coll file");
  line.text("-o,--output", "OUT", output, "x.xml, or dir/ for one file a rank");
  const ScheduleOptions options(line);
  line.require("--output");
  line.require("--ranks");
  line.exclude("--in-place", "--out-of-place");
  line.examples({"collc compile allreduce/ring --ranks 8 -o ring8.xml"});
  line.parse();

  Progress progress;
  const VerifiedSchedule verified =
      compile(find_algorithm(options.spelling(algorithm)), options.compile_options(&progress));
  write_schedule(verified.schedule, output);
  print(fmt::format("{}: {}: ok\n", printable(output), describe(verified.schedule)));
  return kFine;
}

}  // namespace collc::cli
