// One step of a schedule as operations of MSCCL++.
#pragma once

#include "compiler/mscclpp/operation.h"

namespace collc {

/// Where a step's messages go. Slots are indexes in scratch.
struct StepWiring {
  mscclpp::ChannelKind in = mscclpp::ChannelKind::none;
  mscclpp::ChannelKind out = mscclpp::ChannelKind::none;
  int slot = 0;  ///< for what it receives
  int peer = 0;
  int peers_slot = 0;
  int spare = 0;    ///< a slot from which a port can send, if `needs_spare_slot`
  int discard = 0;  ///< plain chunks for a sum of packets that is only passed on
};

bool needs_spare_slot(const Step& step, mscclpp::ChannelKind out, bool uses_packets);

/// They begin with a sync, or with a wait and a sync. Those that need a channel have an empty list of them.
std::vector<mscclpp::Operation> operations_of(const Step& step, const StepWiring& wiring, bool uses_packets);

/// For a pipeline, whose round must be the same part of every chunk.
std::vector<mscclpp::Operation> chunk_by_chunk(const std::vector<mscclpp::Operation>& ops);

}  // namespace collc
