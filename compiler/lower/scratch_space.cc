#include "compiler/lower/scratch_space.h"

#include <algorithm>

namespace collc {

int ScratchSpace::allocate(int count, int channel) {
  FreeRuns& runs = free_[channel];
  const auto fit = std::ranges::find_if(runs, [&](const auto& run) {
    return run.second - run.first >= count || run.second == size();  // the last run can grow
  });
  int begin = size();
  if (fit != runs.end()) {
    begin = fit->first;
    if (begin + count < fit->second) runs.emplace(begin + count, fit->second);
    runs.erase(fit);
  }
  channel_of_.resize(std::max(size(), begin + count), channel);
  return begin;
}

void ScratchSpace::advance_to(int level) {
  if (level <= level_) return;
  level_ = level;
  for (const int offset : cooling_) {
    FreeRuns& runs = free_[channel_of_[offset]];
    auto run = runs.emplace(offset, offset + 1).first;
    if (const auto next = std::next(run); next != runs.end() && next->first == run->second) {
      run->second = next->second;
      runs.erase(next);
    }
    if (run != runs.begin() && std::prev(run)->second == offset) {
      std::prev(run)->second = run->second;
      runs.erase(run);
    }
  }
  cooling_.clear();
}

}  // namespace collc
