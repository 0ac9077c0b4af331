#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "compiler/cli/schedule_options.h"
#include "compiler/support/text.h"
#include "tools/cli/network/network_options.h"
#include "tools/cli/reports/checked.h"
#include "tools/cli/reports/plans.h"
#include "tools/collc/commands.h"

namespace collc::cli {
namespace {

Checked check_one(const std::string& spelling, const ScheduleOptions& options, NetworkOptions& network,
                  const GpuTarget* target) {
  Progress progress;
  CompileOptions compile_options = network.compile_options(options, progress);
  compile_options.sizes_as_written = target != nullptr;
  const auto load = [&] {
    Schedule schedule = options.load(spelling, compile_options);
    progress.show(fmt::format("verifying {}", counted(schedule.step_count(), "step")));
    return schedule;
  };
  return check_schedule(spelling, load, names_xml(spelling), target);
}

std::string describe_blocks(const Checked& checked) {
  const Contents& contents = *checked.report.contents;
  if (!contents.names_every_chunk)
    return "some step moves what is in no block, so it cannot serve uneven counts";
  return fmt::format(
      "blocks are {} and {}; uneven counts need {}", contents.forwards_blocks ? "forwarded" : "sent directly",
      contents.packs_blocks ? "packed together" : "never packed",
      contents.needs_count_exchange(checked.schedule->kind) ? "an exchange of counts first" : "nothing more");
}

std::string summary_text(const Checked& checked) {
  const Summary& summary = checked.report.summary;
  std::string text = fmt::format(
      "  {} and {}; a rank has at most {}\n"
      "  a rank sends at most {}, whose bytes are {:.3g} times the size\n"
      "  scratch: {}; buffering needed: {} a connection\n",
      counted(summary.rounds, "round"), counted(checked.schedule->step_count(), "step"),
      counted(summary.most_lanes, "lane"), counted(summary.most_messages, "message"),
      checked.share_of(summary.most_chunks_sent),
      summary.most_scratch_chunks == 0
          ? "none"
          : fmt::format("{:.3g} times the size", checked.share_of(summary.most_scratch_chunks)),
      counted(summary.buffering, "message"));
  if (checked.report.verdict != Verdict::ok) return text;
  const Contents& contents = *checked.report.contents;
  const CollectiveKind kind = checked.schedule->kind;
  if (has_rank_blocks(kind)) text += fmt::format("  {}\n", describe_blocks(checked));
  if (summary.reduces && kind != CollectiveKind::barrier) {
    text += contents.in_rank_order ? "  ranks combine in their order, so the operator need not commute\n"
                                   : "  ranks combine out of their order, so the operator must commute\n";
  }
  if (kind != CollectiveKind::allreduce) return text;
  return text + (summary.same_bits ? "  all ranks add in the same order, so they round alike\n"
                                   : "  ranks add in different orders, so they may round differently\n");
}

void print_checked(const Checked& checked, const GpuTarget* target) {
  std::string text = fmt::format("{}: {}", printable(checked.spelling), name_of(checked.report.verdict));
  if (target != nullptr && checked.report.sound())
    text += fmt::format(", {} for {}", checked.report.has_errors() ? "but not" : "also", target->name);
  if (checked.report.verdict != Verdict::malformed) text += ": " + describe(*checked.schedule);
  print(text + "\n" + (checked.report.sound() ? summary_text(checked) : ""));
}

}  // namespace

ExitCode check_command(CommandLine& line) {
  std::vector<std::string> spellings;
  const GpuTarget* target = nullptr;
  bool strict = false;
  line.positionals("SCHEDULE", spellings, kScheduleOrPlanHelp);
  line.option("--target", "GPU", "Also list what msccl or rccl would refuse, ignore or mishandle",
              [&](const std::string& name) { target = &find_gpu_target(name); });
  line.suggest("--target", kGpuTargetNames);
  line.flag("--strict", strict, "Fail if the result cannot be checked");
  const ScheduleOptions options(line);
  NetworkOptions network(line);
  line.examples({"collc check ring8.xml", "collc check schedules/*.xml --target rccl",
                 "collc check plan.json", "collc check synthesised.xml --as gather",
                 "collc check mine.coll --ranks 12 --in-place"});
  line.parse();

  ExitCode code = kFine;
  Json all = Json::array();
  for (const std::string& spelling : spellings) {
    try {
      const auto judge = [&](const Report& report) {
        if (report.has_errors() || (strict && report.verdict == Verdict::unchecked))
          code = std::max(code, kWrong);
        if (!line.json())
          std::ranges::for_each(report.findings,
                                [](const Finding& finding) { print_note(to_string(finding)); });
      };
      if (names_plan(spelling)) {
        if (target != nullptr)
          throw UsageError(
              fmt::format("--target is for XML, but {} is a plan for MSCCL++", printable(spelling)));
        const CheckedPlan checked = CheckedPlan::of(spelling, [&] { return load_plan(spelling, options); });
        judge(checked.report);
        line.json() ? all.push_back(checked.json()) : print(checked.text());
      } else {
        const Checked checked = check_one(spelling, options, network, target);
        judge(checked.report);
        line.json() ? all.push_back(to_json(checked, target)) : print_checked(checked, target);
      }
    } catch (const Error& error) {
      // One bad argument must not hide the verdicts of the others.
      code = std::max(code, print_error("collc", error));
      const auto* in_program = dynamic_cast<const ProgramError*>(&error);
      all.emplace_back(in_program != nullptr ? to_json(spelling, *in_program, target)
                                             : Json{{"schedule", spelling}})
          .update(cli::to_json(error));
    }
  }
  if (line.json()) print_json(spellings.size() == 1 ? all[0] : Json{{"schedules", all}});
  return code;
}

}  // namespace collc::cli
