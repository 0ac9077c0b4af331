// Which schedule serves which call. Rules depend only on what all ranks know alike, so all choose alike.
#pragma once

#include <memory>
#include <set>
#include <variant>
#include <vector>

#include "compiler/compile.h"
#include "compiler/select/table.h"

namespace collc {

/// The first rule that fits a call wins.
struct Rule {
  CollectiveKind collective;
  std::int64_t min_bytes = 0;
  std::int64_t max_bytes = kAnySize;
  std::string name{};
  /// XML fits only its own root and placements. With neither, `name` is a built-in algorithm.
  std::variant<std::monostate, Algorithm, std::shared_ptr<const VerifiedSchedule>> source{};
  bool only_uneven = false;

  /// `bytes` is the size of the call, unless only some ranks know it.
  bool fits(CollectiveForm form, std::optional<std::int64_t> bytes) const {
    return form.kind == collective && (form.uneven || !only_uneven) &&
           (bytes ? *bytes >= min_bytes && *bytes <= max_bytes : min_bytes == 0 && max_bytes == kAnySize);
  }
};

/// They cover every collective, size and operator, and all of them give every rank the same bits.
/// `nodes` has the ranks of each host. `oversubscribed` is whether some machine has more of them than
/// processors.
std::vector<Rule> default_rules(const std::vector<std::vector<int>>& nodes, bool oversubscribed);

/// "x.xml was passed over on 4 ranks: ...".
std::string remark_unused(std::string_view name, int ranks, std::string_view reason);

struct UserRules {
  std::vector<Rule> rules;
  std::set<std::string> remarks;  ///< why a file gave no rule
  std::uint64_t hash = 0;         ///< of all that was read
};

/// From a directory: XML schedules first, then tuning tables, then `.coll` programs, each kind in order of
/// name. What is for another number of ranks is passed over. What is wrong is an Error.
UserRules read_user_rules(const std::filesystem::path& directory, int ranks);

}  // namespace collc
