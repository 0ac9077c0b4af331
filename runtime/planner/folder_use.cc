#include "runtime/planner/folder_use.h"

namespace collc {

void FolderUse::add(const UserRules& found) {
  const std::lock_guard lock(mutex_);
  fitting_.insert(found.fitting.begin(), found.fitting.end());
  misfits_.insert(found.misfits.begin(), found.misfits.end());
}

bool FolderUse::is_moot(const std::string& remark) const {
  const std::lock_guard lock(mutex_);
  const auto misfit = misfits_.find(remark);
  return misfit != misfits_.end() && fitting_.contains(misfit->second.path);
}

std::optional<std::string> FolderUse::warning() const {
  const std::lock_guard lock(mutex_);
  const auto near_miss =
      std::ranges::find_if(misfits_, [](const auto& misfit) { return misfit.second.has_as_many_ranks; });
  if (!fitting_.empty() || near_miss == misfits_.end()) return std::nullopt;
  return "the tuned schedules do not fit this placement of ranks: " + near_miss->first;
}

}  // namespace collc
