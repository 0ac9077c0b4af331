// Decides whether a schedule is right under every interleaving. It shares no logic with the compiler.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/schedule/schedule.h"

namespace collc {

/// The first that applies.
enum class Verdict : std::uint8_t { malformed, unmatched, deadlock, race, unchecked, wrong_result, ok };

std::string_view name_of(Verdict verdict);

/// What a sound schedule costs. "Most" is over ranks.
struct Summary {
  int rounds = 0;  ///< the longest chain of messages, each waiting for the one before
  std::int64_t most_messages = 0;
  std::int64_t most_chunks_sent = 0;
  int most_scratch_chunks = 0;
  int most_lanes = 0;
  int buffering = 1;  ///< messages that a connection must hold for the schedule to finish
  bool reduces = false;
  bool same_bits = true;  ///< every rank adds in the same order, so all get the same bits
  bool overwrites_input = false;
};

struct Report {
  Verdict verdict = Verdict::ok;
  std::vector<Finding> findings{};
  Summary summary{};
  std::optional<int> root{};                   ///< as given, or inferred
  std::shared_ptr<const Contents> contents{};  ///< null unless the verdict is `ok`

  /// Safe to run, though with `unchecked` nobody knows what it should compute.
  bool sound() const { return verdict == Verdict::ok || verdict == Verdict::unchecked; }
  /// A sound schedule may have some, for a target.
  bool has_errors() const { return std::ranges::count(findings, Severity::error, &Finding::severity) > 0; }
};

Report verify(const Schedule& schedule);

/// Fills in the schedule's root and contents.
void complete(Schedule& schedule, const Report& report);

/// A schedule that is safe to run, and is complete.
struct VerifiedSchedule {
  Schedule schedule;
  Report report;
};

/// Throws ScheduleError, with the findings as its message, unless the schedule is sound.
void throw_if_unsound(const Schedule& schedule, const Report& report);
VerifiedSchedule require_sound(Schedule schedule);

}  // namespace collc
