#include "compiler/mscclpp/verify_plan.h"

#include <fmt/core.h>

#include "compiler/mscclpp/checks.h"

namespace collc::mscclpp {
namespace {

Verdict check_launches(const ExecutionPlan& plan, const Scale& scale, int launches, std::optional<int>& root,
                       FindingLog& log) {
  const Events events = unroll(plan, scale, launches);
  if (const WaitOrder in_order(events.in_order); !in_order.cycle().empty())
    log.add(explain_deadlock(events, in_order));
  if (launches > 1 && !log.has_errors()) check_counts(events, log);
  if (log.has_errors()) return Verdict::deadlock;

  const SureOrder order = find_sure_order(events);
  check_races(events, order, log);
  if (log.has_errors()) return Verdict::race;
  if (launches > 1) check_rival_waits(events, order, log);
  if (log.has_errors()) return Verdict::deadlock;

  // A later launch differs from the first only where it has the other half of the scratch.
  if (plan.kind != CollectiveKind::unknown && (launches == 1 || plan.has_double_scratch))
    check_result(events, order.by_thread, launches == 1 ? 0 : 1, root, log);
  if (log.has_errors()) return Verdict::wrong_result;
  if (launches > 1 && scale.sizes.empty()) check_relaxed_signals(events, order.by_thread, log);
  return Verdict::ok;
}

/// One launch comes first, since its faults are the plainer ones. Then come as many as it takes to use the
/// same scratch again.
void check_scale(const ExecutionPlan& plan, const Scale& scale, Report& report) {
  FindingLog log;
  try {
    for (const int launches : {1, plan.has_double_scratch ? 3 : 2}) {
      if (report.verdict == Verdict::ok)
        report.verdict = check_launches(plan, scale, launches, report.root, log);
    }
  } catch (const MalformedError& error) {
    report.verdict = Verdict::malformed;
    log.add({.kind = "malformed", .message = error.complaint(), .place = error.place()});
  }
  if (report.verdict == Verdict::ok && !scale.sizes.empty()) return;
  for (Finding& finding : log.take()) {
    if (!scale.sizes.empty()) finding.message += fmt::format("\n  this is at sizes {}", scale.sizes);
    report.findings.push_back(std::move(finding));
  }
}

}  // namespace

Report verify(const ExecutionPlan& plan) {
  FindingLog log;
  check_structure(plan, log);
  Report report{.verdict = log.has_errors() ? Verdict::malformed : Verdict::ok, .findings = log.take()};
  if (report.verdict != Verdict::ok) return report;
  if (has_root(plan.kind)) report.root = plan.root;
  for (const Scale& scale : scales_to_verify(plan)) {
    if (report.verdict == Verdict::ok) check_scale(plan, scale, report);
  }
  std::ranges::stable_sort(report.findings, {}, &Finding::severity);
  if (report.verdict != Verdict::ok || plan.kind != CollectiveKind::unknown) return report;
  report.verdict = Verdict::unchecked;
  report.findings.push_back({Severity::warning,
                             "unchecked",
                             fmt::format("the result is not checked, since {} has no definition; name a "
                                         "collective with --as, such as --as allgather",
                                         in_quotes(plan.collective_spelling)),
                             {plan.file}});
  return report;
}

void throw_if_unsound(const ExecutionPlan& plan, const Report& report) {
  if (report.sound()) return;
  throw ScheduleError(fmt::format("{}{}: refused: {}", errors_in(report.findings), printable(plan.file),
                                  collc::name_of(report.verdict)));
}

Report require_sound(ExecutionPlan& plan) {
  Report report = verify(plan);
  throw_if_unsound(plan, report);
  plan.root = report.root;
  return report;
}

}  // namespace collc::mscclpp
