#include "compiler/verify/finding_log.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/support/text.h"

namespace collc {

bool FindingLog::has_errors() const {
  return std::ranges::any_of(entries_,
                             [](const Entry& entry) { return entry.finding.severity == Severity::error; });
}

std::vector<Finding> FindingLog::take() {
  std::vector<Finding> findings;
  for (Entry& entry : entries_) {
    if (entry.repeats > 0) {
      const std::set<int>& ranks = entry.repeat_ranks;
      entry.finding.message += fmt::format("\n  and {}{} more like it, on rank{} {}",
                                           complete_ ? "" : "at least ", with_commas(entry.repeats),
                                           ranks.size() > 1 ? "s" : "", listed({ranks.begin(), ranks.end()}));
    }
    findings.push_back(std::move(entry.finding));
  }
  return findings;
}

std::string step_line(const Schedule& schedule, StepId id) {
  return fmt::format("\n  {}: {}: {}", to_string(place_of(schedule, id)), name_of(schedule, id),
                     effect_of(schedule, id));
}

}  // namespace collc
