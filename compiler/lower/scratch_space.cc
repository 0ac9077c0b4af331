#include "compiler/lower/scratch_space.h"

#include <algorithm>

namespace collc {

int ScratchSpace::allocate(int count, int channel) {
  IntervalSet& runs = free_[channel];
  const auto fit = std::ranges::find_if(runs, [&](Range run) {
    return run.size() >= count || run.end == size();  // the last run can grow
  });
  const int begin = fit != runs.end() ? fit->begin : size();
  if (fit != runs.end()) runs.erase_from(begin, count);
  channel_of_.resize(std::max(size(), begin + count), channel);
  return begin;
}

void ScratchSpace::advance_to(int level) {
  if (level <= level_) return;
  level_ = level;
  for (const int offset : cooling_) free_[channel_of_[offset]].insert(offset);
  cooling_.clear();
}

}  // namespace collc
