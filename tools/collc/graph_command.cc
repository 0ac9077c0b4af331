#include <fmt/core.h>

#include <sstream>

#include "compiler/cli/schedule_options.h"
#include "compiler/export/graphviz.h"
#include "compiler/mscclpp/verify_plan.h"
#include "compiler/schedule/limits.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "tools/cli/network/network_options.h"
#include "tools/cli/reports/plans.h"
#include "tools/collc/commands.h"
#include "tools/collc/written.h"

namespace collc::cli {
namespace {

std::string picture_format(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (extension == ".svg" || extension == ".png" || extension == ".pdf") return extension.substr(1);
  if (extension == ".dot" || extension == ".gv" || is_standard_output(path)) return "dot";
  throw UsageError(
      fmt::format("cannot tell what to draw from the name {}; end it in .dot, .svg, .png or .pdf",
                  in_quotes(path.string())));
}

void parse_rank_list(const std::string& list, std::vector<int>& ranks) {
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ',');) {
    const std::int64_t rank = parse_integer(trimmed(item)).value_or(-1);
    if (rank < 0 || rank >= limits::kRanks)
      throw UsageError(fmt::format("{} is not a list of ranks, such as 0,1,5", in_quotes(list)));
    ranks.push_back(static_cast<int>(rank));
  }
}

void require_among(const std::vector<int>& ranks, int count) {
  for (const int rank : ranks) {
    if (rank >= count) throw UsageError(fmt::format("--only: there is no rank {} among {}", rank, count));
  }
}

using Drawing = std::pair<std::string, Written>;

Drawing drawing_of(Schedule schedule, std::optional<int> chunk, const std::vector<int>& ranks) {
  const Report report = verify(schedule);
  if (report.verdict == Verdict::malformed) throw_if_unsound(schedule, report);
  schedule.root = report.root;
  require_among(ranks, schedule.rank_count());
  return {chunk ? draw_chunk(schedule, *chunk) : draw_steps(schedule, report, ranks),
          Written::of(schedule, report.verdict)};
}

Drawing drawing_of(mscclpp::ExecutionPlan plan, std::optional<int> chunk, const std::vector<int>& ranks) {
  if (chunk) throw UsageError("--chunk is for schedules; of a plan, only the operations can be drawn");
  const Report report = verify(plan);
  if (report.verdict == Verdict::malformed) mscclpp::throw_if_unsound(plan, report);
  plan.root = report.root;
  require_among(ranks, plan.rank_count());
  return {draw_plan(plan, report, ranks), Written::of(plan, report.verdict)};
}

}  // namespace

ExitCode graph_command(CommandLine& line) {
  std::string spelling;
  std::string path;
  std::optional<int> chunk;
  std::vector<int> ranks;
  line.positional("SCHEDULE", spelling, kScheduleOrPlanHelp);
  line.text("-o,--output", "OUT", path, "x.dot, x.svg, x.png or x.pdf");
  line.integer("--chunk", "C", chunk, 0, limits::kTotalChunks,
               "Draw that chunk's route between the ranks, not the steps");
  line.option("--only", "R,R,...", "Draw only these ranks' steps",
              [&](const std::string& list) { parse_rank_list(list, ranks); });
  const ScheduleOptions options(line);
  NetworkOptions network(line);
  line.require("--output");
  line.exclude("--chunk", "--only");
  line.examples(
      {"collc graph ring8.xml -o ring8.svg", "collc graph allreduce/tree --ranks 15 --chunk 0 -o tree.png"});
  line.parse();
  const std::string format = picture_format(path);
  check_output(line, path);

  std::optional<Progress> progress(std::in_place);
  progress->show("verifying and drawing");
  const auto [dot, written] =
      names_plan(spelling)
          ? drawing_of(load_plan(spelling, options), chunk, ranks)
          : drawing_of(options.load(spelling, network.compile_options(options, *progress)), chunk, ranks);
  write_file(path, format == "dot" ? dot : render_dot(dot, format));
  progress.reset();
  report_written(line, path, written);
  return kFine;
}

}  // namespace collc::cli
