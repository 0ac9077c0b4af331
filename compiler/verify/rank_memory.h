#pragma once

#include <algorithm>
#include <array>

#include "compiler/schedule/schedule.h"
#include "compiler/support/partition.h"

namespace collc {

/// Numbers a rank's chunks of memory, so that two locations that alias in place get the same cell.
class RankMemory {
 public:
  RankMemory(const Schedule& schedule, const Collective& collective, int rank, Placement placement)
      : RankMemory(
            {collective.input_size(rank), collective.output_size(rank), schedule.ranks[rank].scratch_chunks},
            placement == Placement::in_place && collective.kind() != CollectiveKind::unknown
                ? std::optional(std::pair(collective.input_start(rank), collective.output_start(rank)))
                : std::nullopt) {}
  /// `sizes` are by buffer. In place, input and output have `starts` in the memory that they share.
  RankMemory(std::array<int, 3> sizes, std::optional<std::pair<int, int>> starts)
      : sizes_(sizes),
        starts_(starts ? std::array{starts->first, starts->second, std::max(sizes[0], sizes[1])}
                       : std::array{0, sizes[0], sizes[0] + sizes[1]}) {}

  int cells() const { return starts_[2] + sizes_[2]; }
  int size_of(Buffer buffer) const { return sizes_[static_cast<int>(buffer)]; }
  int cell(ChunkRef location) const { return starts_[static_cast<int>(location.buffer)] + location.offset; }
  Range cells(ChunkRef first, int count) const { return {cell(first), cell(first) + count}; }

  /// Cut wherever a buffer, or what a step or copy touches, begins or ends.
  Partition<int> partition_for(const Rank& part) const {
    Partition<int> partition;
    for (const Buffer buffer : {Buffer::input, Buffer::output})
      partition.cut_at(cells({buffer, 0}, size_of(buffer)));
    for (const InitialCopy& copy : part.copies) {
      partition.cut_at(cells({Buffer::input, copy.input_index}, 1));
      partition.cut_at(cells({Buffer::output, copy.output_index}, 1));
    }
    for (const Lane& lane : part.lanes) {
      for (const Step& step : lane.steps) {
        if (step.traits().reads_src) partition.cut_at(cells(step.src, step.count));
        if (step.traits().writes_dst) partition.cut_at(cells(step.dst, step.count));
      }
    }
    partition.finish();
    return partition;
  }

  bool is_input(int cell) const { return cell >= starts_[0] && cell < starts_[0] + sizes_[0]; }
  /// A copy onto itself does nothing, and so touches nothing.
  bool is_idle(const Step& step) const {
    return step.type == StepType::cpy && cell(step.src) == cell(step.dst);
  }

 private:
  std::array<int, 3> sizes_;
  std::array<int, 3> starts_;
};

}  // namespace collc
