#include "compiler/verify/verify.h"

#include <fmt/core.h>

#include <array>

#include "compiler/verify/checks.h"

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

Verdict run_checks(const Schedule& schedule, FindingLog& log, Report& report) {
  check_structure(schedule, log);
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
  for (const Placement placement : schedule.placements()) {
    schedule.kind == CollectiveKind::barrier ? check_barrier(graph, placement, log)
                                             : check_result(graph, placement, log, report);
    if (log.has_errors()) return Verdict::wrong_result;
  }
  Collective collective = schedule.collective();
  if (report.root)
    collective = Collective(schedule.kind, collective.ranks(), collective.block_chunks(), *report.root);
  Contents contents = trace_contents(graph, collective);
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
  FindingLog log(schedule);
  report.verdict = run_checks(schedule, log, report);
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
