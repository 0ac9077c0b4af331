#pragma once

#include "compiler/language/dataflow.h"
#include "compiler/schedule/schedule.h"

namespace collc {

/// Derives lanes, fused steps, buffers and dependencies. The caller names the schedule.
Schedule lower(const Dataflow& flow, Placement placement);

/// For each transfer, the tick at which it travels. Every rank does its work in that order.
std::vector<int> levels_of(const Dataflow& flow);
/// The other ranks stay empty, so the dataflow needs only this one's transfers.
Schedule lower_part(const Dataflow& flow, std::span<const int> levels, int rank, Placement placement);

/// Renumbers the chunks within each block, if that leaves messages in fewer runs. A block's chunks are all
/// alike to the collective, so its result stays the same.
Dataflow lay_out_chunks(Dataflow flow);

/// Cuts every chunk in `instances` parts, and runs the whole algorithm on each part, on channels of its own.
Dataflow replicate(Dataflow flow, int instances);
/// Shares out a rank's lane of plain copies too, which on a GPU would otherwise be left to one thread block.
void replicate_copies(Schedule& schedule, int instances);
/// Throws UsageError if `replicate` would refuse any dataflow that moves so many runs of chunks.
void require_room_for_instances(std::int64_t moves, int instances);

}  // namespace collc
