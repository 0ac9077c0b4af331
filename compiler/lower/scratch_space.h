#pragma once

#include <map>
#include <vector>

#include "compiler/lower/interval_set.h"

namespace collc {

/// Hands out runs of scratch chunks. Reuse makes a step wait for the chunk's last user, so a chunk is reused
/// only on its own channel and at a later level, when that wait costs nothing.
class ScratchSpace {
 public:
  int size() const { return static_cast<int>(channel_of_.size()); }

  int allocate(int count, int channel);
  void release(int offset) { cooling_.push_back(offset); }
  void advance_to(int level);

 private:
  std::map<int, IntervalSet> free_;  ///< by channel
  std::vector<int> channel_of_;
  std::vector<int> cooling_;
  int level_ = 0;
};

}  // namespace collc
