#include "runtime/engine/memory_map.h"

#include <algorithm>

#include "runtime/engine/aliasing.h"

namespace collc {
namespace {

/// Whether `test(location, count, writes)` holds for any access to the input or output buffer.
template <class Test>
bool any_access(const Rank& part, Test test) {
  const auto in_step = [&](const Step& step) {
    return (step.traits().reads_src && step.src.buffer != Buffer::scratch &&
            test(step.src, step.count, false)) ||
           (step.traits().writes_dst && step.dst.buffer != Buffer::scratch &&
            test(step.dst, step.count, true));
  };
  const auto in_copy = [&](const InitialCopy& copy) {
    return test({Buffer::input, copy.input_index}, 1, false) ||
           test({Buffer::output, copy.output_index}, 1, true);
  };
  return std::ranges::any_of(part.copies, in_copy) || std::ranges::any_of(part.lanes, [&](const Lane& lane) {
           return std::ranges::any_of(lane.steps, in_step);
         });
}

}  // namespace

MemoryMap::MemoryMap(const Schedule& schedule, const Collective& collective, int rank, Placement placement,
                     bool placements_may_differ)
    : collective_(collective), rank_(rank) {
  const Rank& part = schedule.ranks[rank];
  const bool call_in_place =
      placement == Placement::in_place && collective.has_input(rank) && collective.has_output(rank);
  // All ranks must agree on this, also where they may differ in their placement.
  const bool shares = schedule.in_place && (!schedule.out_of_place ||
                                            (placement == Placement::in_place && !placements_may_differ));
  origins_[2] = take_staging(part.scratch_chunks);
  if (shares && schedule.kind != CollectiveKind::unknown) {
    map_shared(part, call_in_place);
  } else {
    map_separate(part, call_in_place);
  }
}

MemoryMap::Origin MemoryMap::take_staging(int chunks) {
  staging_chunks_ += chunks;
  return {Space::staging, staging_chunks_ - chunks};
}

void MemoryMap::map_shared(const Rank& part, bool call_in_place) {
  const Range input{collective_.input_start(rank_),
                    collective_.input_start(rank_) + collective_.input_size(rank_)};
  const Range output{collective_.output_start(rank_),
                     collective_.output_start(rank_) + collective_.output_size(rank_)};
  const auto strays_from = [&](Range range, bool read_only) {
    return any_access(part, [&](ChunkRef location, int count, bool writes) {
      const int begin = (location.buffer == Buffer::input ? input : output).begin + location.offset;
      return (writes && read_only) || begin < range.begin || begin + count > range.end;
    });
  };

  Origin shared{};
  if (call_in_place) {
    shared = {output.size() >= input.size() ? Space::output : Space::input, 0};
  } else if (collective_.has_output(rank_) &&
             (output.size() >= input.size() ||
              (!collective_.has_input(rank_) && !strays_from(output, false)))) {
    shared = {Space::output, -output.begin};
  } else if (!collective_.has_output(rank_) && !strays_from(input, true)) {
    shared = {Space::input, -input.begin};
  } else {
    shared = take_staging(std::max(input.end, output.end));
  }
  origins_[0] = {shared.space, shared.chunk + input.begin};
  origins_[1] = {shared.space, shared.chunk + output.begin};
  if (call_in_place) {
    callers_input_ = origins_[0];
    callers_output_ = origins_[1];
  }
}

void MemoryMap::map_separate(const Rank& part, bool call_in_place) {
  const auto needs_staging = [&](Buffer buffer, bool supplied) {
    return any_access(part, [&](ChunkRef location, int, bool writes) {
      return location.buffer == buffer && (!supplied || (writes && buffer == Buffer::input));
    });
  };
  const CollectiveKind kind = collective_.kind();
  const int input_chunks = collective_.input_size(rank_);
  if (call_in_place && kind < CollectiveKind::declared && input_chunks == collective_.output_size(rank_) &&
      !needs_staging(Buffer::input, true) && may_alias(part, kind, input_chunks)) {
    origins_[0] = origins_[1] = callers_input_ = callers_output_;
    return;
  }
  // If the caller's two buffers are one, the smaller moves out.
  const bool input_is_smaller = input_chunks <= collective_.output_size(rank_);
  const bool stages_input =
      (call_in_place && input_is_smaller) || needs_staging(Buffer::input, collective_.has_input(rank_));
  const bool stages_output =
      (call_in_place && !stages_input) || needs_staging(Buffer::output, collective_.has_output(rank_));
  origins_[0] = stages_input ? take_staging(input_chunks) : callers_input_;
  origins_[1] = stages_output ? take_staging(collective_.output_size(rank_)) : callers_output_;
}

Operand MemoryMap::operand(Origin origin, int offset) const {
  const int chunk = origin.chunk + offset;
  if (origin.space == Space::staging) return {Space::staging, 0, chunk};
  return {origin.space, chunk / collective_.block_chunks(), chunk % collective_.block_chunks()};
}

Operand MemoryMap::operator()(ChunkRef location) const {
  return operand(origins_[static_cast<int>(location.buffer)], location.offset);
}

}  // namespace collc
