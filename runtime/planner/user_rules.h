#pragma once

#include <map>
#include <set>

#include "compiler/select/rules.h"
#include "runtime/planner/schedule_folder.h"

namespace collc {

/// "x.xml was passed over on 4 ranks: ...".
std::string remark_unused(std::string_view name, int ranks, std::string_view reason);

struct UserRules {
  /// A file that is for other ranks or hosts.
  struct Misfit {
    std::filesystem::path path;
    bool has_as_many_ranks;
  };

  std::vector<Rule> rules;
  std::map<std::filesystem::path, RankSchedule> schedules;  ///< of the rules that are XML
  std::set<std::string> remarks;                            ///< why a file gave no rule
  std::map<std::string, Misfit> misfits;                    ///< by their remarks
  std::set<std::filesystem::path> fitting;
};

/// In the order of the folder's entries. What is for other ranks or hosts is passed over. What is wrong is
/// an Error.
UserRules rules_in(const ScheduleFolder& folder, const JobLayout& layout, const NetworkModel& model,
                   const HostGroup& host);

}  // namespace collc
