// Runs every rank in this process, on the runtime's own executor, with real data and a random interleaving.
#pragma once

#include <string>
#include <vector>

#include "runtime/check/pattern.h"
#include "runtime/engine/plan.h"
#include "runtime/engine/queue.h"

namespace collc {

struct ReplayOptions {
  BlockCounts count = 0;
  DataType type = DataType::float32;
  ReduceOp op = ReduceOp::sum;
  Placement placement = Placement::out_of_place;
  std::uint64_t seed = 1;  ///< chooses the data and the interleaving
  /// Links hold just this many steps' messages, so a replay also tests the verifier's figure.
  int buffering = 1;
  QueueLimits limits{64 << 10, 2};
};

struct ReplayResult {
  Mistakes mistakes;
  std::vector<std::string> stuck;  ///< if the run could not finish: what each lane waits for
};

/// The schedule needs sound structure, but may be wrong in any other way. For uneven counts, it needs
/// contents that name every chunk.
ReplayResult replay(const Schedule& schedule, const ReplayOptions& options);

/// The memory that `replay` needs for all ranks' buffers.
double replay_bytes(const Schedule& schedule, const ReplayOptions& options);

}  // namespace collc
