#pragma once

#include <algorithm>
#include <array>

#include "compiler/schedule/schedule.h"

namespace collc {

/// Numbers a rank's chunks of memory, so that two locations that alias in place get the same cell.
class RankMemory {
 public:
  RankMemory(const Schedule& schedule, const Collective& collective, int rank, Placement placement)
      : sizes_{collective.input_size(rank), collective.output_size(rank),
               schedule.ranks[rank].scratch_chunks} {
    if (placement == Placement::in_place && collective.kind() != CollectiveKind::unknown) {
      starts_ = {collective.input_start(rank), collective.output_start(rank), std::max(sizes_[0], sizes_[1])};
    } else {
      starts_ = {0, sizes_[0], sizes_[0] + sizes_[1]};
    }
  }

  int cells() const { return starts_[2] + sizes_[2]; }
  int size_of(Buffer buffer) const { return sizes_[static_cast<int>(buffer)]; }
  int cell(ChunkRef location) const { return starts_[static_cast<int>(location.buffer)] + location.offset; }

  bool is_input(int cell) const { return cell >= starts_[0] && cell < starts_[0] + sizes_[0]; }
  /// A copy onto itself does nothing, and so touches nothing.
  bool is_idle(const Step& step) const {
    return step.type == StepType::cpy && cell(step.src) == cell(step.dst);
  }

 private:
  std::array<int, 3> sizes_;
  std::array<int, 3> starts_{};
};

}  // namespace collc
