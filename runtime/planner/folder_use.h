// What the teams of a process have made of the user's folder. It may have files for several layouts of ranks,
// so a file that does not fit one team is worth a word only if it fits none. Any thread may use it.
#pragma once

#include <mutex>
#include <optional>

#include "runtime/planner/user_rules.h"

namespace collc {

class FolderUse {
 public:
  void add(const UserRules& found);
  /// Whether the remark is of a file that did not fit one team, but fits another.
  bool is_moot(const std::string& remark) const;
  /// If no file fits any team, although a table is for the size of one.
  std::optional<std::string> warning() const;

 private:
  mutable std::mutex mutex_;
  std::set<std::filesystem::path> fitting_;
  std::map<std::string, UserRules::Misfit> misfits_;
};

}  // namespace collc
