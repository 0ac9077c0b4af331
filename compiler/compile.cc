#include "compiler/compile.h"

#include <fmt/core.h>

#include "compiler/language/evaluate.h"
#include "compiler/lower/lower.h"
#include "compiler/support/text.h"
#include "compiler/xml/rccl_sizes.h"
#include "compiler/xml/xml_reader.h"

namespace collc {
namespace {

void announce(const CompileOptions& options, std::string_view stage) {
  if (options.on_stage) options.on_stage(stage);
}

}  // namespace

VerifiedSchedule verify_with_progress(Schedule schedule, const CompileOptions& options) {
  announce(options, fmt::format("verifying {}", counted(schedule.step_count(), "step")));
  return require_sound(std::move(schedule));
}

Schedule compile_unverified(const Algorithm& algorithm, const CompileOptions& options) {
  if (options.ranks == 0)
    throw UsageError(fmt::format("{} is an algorithm, so it needs --ranks", printable(algorithm.name)));
  announce(options, fmt::format("evaluating {}", printable(algorithm.name)));
  EvalOptions eval_options{options.ranks,     options.root,         options.nodes,
                           options.groupings, algorithm.parameters, options.on_print};
  eval_options.on_counted = [&](std::int64_t messages) {
    require_room_for_instances(messages, options.instances);
  };
  const Dataflow flow =
      replicate(lay_out_chunks(evaluate(*algorithm.program, eval_options)), options.instances);
  announce(options, fmt::format("lowering {}", counted(std::ssize(flow.transfers), "message")));
  Schedule schedule = lower(flow, options.placement);
  replicate_copies(schedule, options.instances);
  schedule.name = algorithm.spelling();
  schedule.uneven = algorithm.form().uneven;
  schedule.kind_spelling = name_of(schedule.form());
  schedule.source = algorithm.program->main().source.name;
  schedule.place = {schedule.source};
  for (Rank& rank : schedule.ranks) rank.place = schedule.place;
  return schedule;
}

VerifiedSchedule compile(Dataflow flow, std::string name, Placement placement) {
  Schedule schedule = lower(lay_out_chunks(std::move(flow)), placement);
  schedule.name = std::move(name);
  return require_sound(std::move(schedule));
}

VerifiedSchedule compile(const Algorithm& algorithm, const CompileOptions& options) {
  return verify_with_progress(compile_unverified(algorithm, options), options);
}

Schedule load_unverified(std::string_view spelling, const CompileOptions& options) {
  if (names_plan(spelling))
    throw UsageError(
        fmt::format("{} is a plan for MSCCL++, which can be checked, drawn and timed, but is no schedule",
                    printable(spelling)));
  if (!names_xml(spelling)) return compile_unverified(find_algorithm(spelling), options);
  announce(options, fmt::format("reading {}", printable(spelling)));
  Schedule schedule = read_schedule(spelling);
  if (options.ranks != 0 && options.ranks != schedule.rank_count()) {
    throw UsageError(fmt::format("{} is a schedule for {}, not {}", printable(spelling),
                                 counted(schedule.rank_count(), "rank"), options.ranks));
  }
  return options.sizes_as_written ? std::move(schedule) : with_standard_sizes(std::move(schedule));
}

}  // namespace collc
