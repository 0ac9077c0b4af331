#include "compiler/verify/verify.h"

#include <fmt/core.h>

#include <array>

#include "compiler/support/text.h"
#include "compiler/verify/checks.h"
#include "compiler/verify/contents_recorder.h"

namespace collc {
namespace {

void measure_traffic(const Schedule& schedule, Summary& summary) {
  for (const Rank& rank : schedule.ranks) {
    std::int64_t messages = 0;
    std::int64_t chunks = 0;
    for (const Lane& lane : rank.lanes) {
      for (const Step& step : lane.steps) {
        messages += step.traits().sends ? 1 : 0;
        chunks += step.traits().sends ? step.count : 0;
        summary.reduces |= step.traits().reduces();
      }
    }
    summary.most_messages = std::max(summary.most_messages, messages);
    summary.most_chunks_sent = std::max(summary.most_chunks_sent, chunks);
    summary.most_scratch_chunks = std::max(summary.most_scratch_chunks, rank.scratch_chunks);
    summary.most_lanes = std::max(summary.most_lanes, static_cast<int>(rank.lanes.size()));
  }
}

/// Empty if the result is wrong.
std::optional<Contents> check_data(const WaitGraph& graph, FindingLog& log, Report& report) {
  const Schedule& schedule = graph.schedule();
  std::optional<Contents> contents;
  for (const Placement placement : schedule.placements()) {
    ContentsRecorder recorder(graph.numbers(), schedule);
    SymbolicState state(graph.numbers(), schedule, {0, schedule.rank_count()}, placement,
                        {.recorder = &recorder});
    state.run(graph);
    schedule.kind == CollectiveKind::barrier ? check_barrier(graph, state, placement, log)
                                             : check_result(graph, state, placement, log, report);
    if (log.has_errors()) return std::nullopt;
    Contents own = recorder.take(report.root.value_or(0));
    if (!contents) {
      contents = std::move(own);
    } else if (own.runs != contents->runs || own.names_every_chunk != contents->names_every_chunk) {
      // A step reads what the other placement has overwritten.
      contents->names_every_chunk = contents->in_rank_order = false;
    }
  }
  return contents;
}

Verdict run_checks(const Schedule& schedule, FindingLog& log, Report& report) {
  check_structure(schedule, {0, schedule.rank_count()}, log);
  if (log.has_errors()) return Verdict::malformed;

  const StepNumbers numbers(schedule);
  const Matching matching = match_messages(schedule, numbers, log);
  if (log.has_errors()) return Verdict::unmatched;

  const WaitGraph graph(schedule, numbers, matching);
  if (!graph.cycle().empty()) {
    report_deadlock(graph, log);
    return Verdict::deadlock;
  }

  for (const Placement placement : schedule.placements()) {
    check_races(graph, placement, log);
    if (log.has_errors()) return Verdict::race;
  }

  measure_traffic(schedule, report.summary);
  report.summary.rounds = graph.rounds();
  report.summary.buffering = graph.buffering();
  if (schedule.kind == CollectiveKind::unknown) {
    log.add(
        {.severity = Severity::warning,
         .kind = "unchecked",
         .message = fmt::format("the result is not checked, since coll is {}; name the collective with --as, "
                                "such as --as allgather",
                                schedule.kind_spelling.empty() ? "absent" : "\"custom\""),
         .place = schedule.place});
    return Verdict::unchecked;
  }
  std::optional<Contents> found = check_data(graph, log, report);
  if (!found) return Verdict::wrong_result;
  Contents& contents = *found;
  if (schedule.uneven && !contents.names_every_chunk) {
    log.add({.kind = "wrong-result",
             .message =
                 fmt::format("{} needs the size of all that a step moves, but some step moves uninitialised "
                             "memory, or adds different chunks",
                             schedule.collective_name()),
             .place = schedule.place});
    return Verdict::wrong_result;
  }
  report.contents = std::make_shared<const Contents>(std::move(contents));
  return Verdict::ok;
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 7> kNames{"malformed", "unmatched",    "deadlock", "race",
                                                   "unchecked", "wrong-result", "ok"};
  return kNames[static_cast<int>(verdict)];
}

Report verify(const Schedule& schedule) {
  Report report;
  if (has_root(schedule.kind)) report.root = schedule.root;
  FindingLog log;
  try {
    report.verdict = run_checks(schedule, log, report);
  } catch (const Effort::Exhausted&) {
    report.verdict = Verdict::malformed;
    log.add({.kind = "malformed",
             .message = fmt::format("the steps move more than the limit of {} of chunks",
                                    counted(limits::kRunMoves, "run")),
             .place = schedule.place});
  }
  report.findings = log.take();
  return report;
}

void complete(Schedule& schedule, const Report& report) {
  schedule.root = report.root;
  schedule.contents = report.contents;
}

void throw_if_unsound(const Schedule& schedule, const Report& report) {
  if (report.sound()) return;
  throw ScheduleError(fmt::format("{}{}: refused: {}", errors_in(report.findings),
                                  to_string(FileLine{schedule.place.file}), name_of(report.verdict)));
}

VerifiedSchedule require_sound(Schedule schedule) {
  Report report = verify(schedule);
  throw_if_unsound(schedule, report);
  complete(schedule, report);
  return {std::move(schedule), std::move(report)};
}

}  // namespace collc
