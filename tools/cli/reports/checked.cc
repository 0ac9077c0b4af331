#include "tools/cli/reports/checked.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "compiler/xml/rccl_sizes.h"

namespace collc::cli {

Checked check_schedule(const std::string& spelling, const std::function<Schedule()>& load, bool is_xml,
                       const GpuTarget* target) {
  Checked checked{spelling};
  try {
    checked.schedule = load();
  } catch (const MalformedError& error) {
    checked.report = report_of(error);
    return checked;
  }
  Schedule written;
  if (target != nullptr) {
    if (!is_xml) checked.schedule->protocol = protocol_between_hosts(*checked.schedule);
    written = is_xml ? std::move(*checked.schedule) : in_dialect(*checked.schedule, *target);
    checked.schedule = with_standard_sizes(written);
  }
  checked.report = verify(*checked.schedule);
  if (checked.report.verdict == Verdict::malformed) return checked;
  checked.schedule->root = checked.report.root;
  if (target != nullptr)
    std::ranges::copy(check_for_target(written, checked.report, *target),
                      std::back_inserter(checked.report.findings));
  return checked;
}

Report report_of(const MalformedError& error) {
  return {Verdict::malformed, {{.kind = "malformed", .message = error.complaint(), .place = error.place()}}};
}

Json verdict_json(const std::string& spelling, const Report& report) {
  Json findings = Json::array();
  for (const Finding& finding : report.findings) {
    findings.push_back({{"severity", name_of(finding.severity)},
                        {"kind", finding.kind},
                        {"message", finding.message},
                        {"file", finding.place.file},
                        {"line", finding.place.line}});
  }
  Json json{{"schedule", spelling},  {"verdict", name_of(report.verdict)},
            {"collective", nullptr}, {"ranks", nullptr},
            {"steps", nullptr},      {"findings", findings}};
  if (report.root) json["root"] = *report.root;
  return json;
}

Json to_json(const Checked& checked, const GpuTarget* target) {
  Json json = verdict_json(checked.spelling, checked.report);
  if (const std::optional<Schedule>& schedule = checked.schedule) {
    json.update({{"collective", schedule->collective_name()},
                 {"ranks", schedule->rank_count()},
                 {"steps", schedule->step_count()},
                 {"in_place", schedule->in_place},
                 {"out_of_place", schedule->out_of_place}});
  }
  if (target != nullptr) json.update({{"target", target->name}, {"target_ok", !checked.report.has_errors()}});
  if (!checked.report.sound()) return json;
  const Summary& summary = checked.report.summary;
  json["summary"] = {{"rounds", summary.rounds},
                     {"messages", summary.most_messages},
                     {"sent_share", checked.share_of(summary.most_chunks_sent)},
                     {"scratch_share", checked.share_of(summary.most_scratch_chunks)},
                     {"buffering", summary.buffering},
                     {"same_bits", checked.report.verdict == Verdict::ok ? Json(summary.same_bits) : Json()}};
  const Contents* contents = checked.report.contents.get();
  if (contents == nullptr) return json;
  json["summary"]["in_rank_order"] = contents->in_rank_order;
  if (!has_rank_blocks(checked.schedule->kind)) return json;
  json["summary"].update({{"serves_uneven", contents->names_every_chunk},
                          {"forwards_blocks", contents->forwards_blocks},
                          {"packs_blocks", contents->packs_blocks},
                          {"exchanges_counts", contents->needs_count_exchange(checked.schedule->kind)}});
  return json;
}

Json to_json(const std::string& spelling, const ProgramError& error, const GpuTarget* target) {
  const Verdict verdict = error.kind == FaultKind::wrong_result ? Verdict::wrong_result
                          : error.kind == FaultKind::race       ? Verdict::race
                                                                : Verdict::malformed;
  const Finding finding{.kind = std::string(name_of(verdict)), .message = error.reason, .place = error.place};
  return to_json({.spelling = spelling, .report = {verdict, {finding}}}, target);
}

}  // namespace collc::cli
