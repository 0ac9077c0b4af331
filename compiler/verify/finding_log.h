#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "compiler/schedule/schedule.h"

namespace collc {

/// Collects findings, and folds repeats of one fault into the first.
class FindingLog {
 public:
  void add(Finding finding) { entries_.push_back({std::move(finding)}); }

  /// Calls `describe()` for a Finding only if this is the first of its `fault`.
  template <class Describe>
  void fold(std::string_view fault, int rank, Describe&& describe, int times = 1) {
    auto known = faults_.find(fault);
    if (known == faults_.end()) {
      add(describe());
      known = faults_.emplace(fault, entries_.size() - 1).first;
      if (--times == 0) return;
    }
    Entry& entry = entries_[known->second];
    entry.repeats += times;
    entry.repeat_ranks.insert(rank);
  }

  /// The search gave up counting, so there may be more repeats.
  void mark_incomplete() { complete_ = false; }
  bool has_errors() const;
  std::vector<Finding> take();

 private:
  struct Entry {
    Finding finding;
    std::int64_t repeats = 0;
    std::set<int> repeat_ranks{};
  };

  std::vector<Entry> entries_;
  std::map<std::string, std::size_t, std::less<>> faults_;
  bool complete_ = true;
};

/// A line of detail: "\n  ring.xml:12: rank 1 tb 0 step 2 (r): o[3] = message from rank 0".
std::string step_line(const Schedule& schedule, StepId id);

}  // namespace collc
