// One rank's part of a schedule, with everything resolved that does not depend on the size of the data.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/schedule/schedule.h"

namespace collc {

/// The caller's two buffers, and the staging memory, which holds one slice of each chunk that lives there.
enum class Space : std::uint8_t { input, output, staging };

/// The caller's blocks need not divide evenly into chunks,
/// so a chunk is addressed by block and position in it.
struct Operand {
  Space space = Space::staging;
  int block = 0;
  int chunk = 0;

  bool operator==(const Operand&) const = default;
};

struct PlanStep {
  StepTraits does;
  Operand src;
  Operand dst;
  int count = 0;
  Dependency after;
  int id = 0;  ///< in the schedule, for errors and traces
  int source_line = 0;
  bool final_store = false;  ///< writes output that no later step of this rank reads
};

/// A connection's end. `index` tells apart several to one peer.
struct QueueId {
  int peer = kNoPeer;
  int index = 0;

  explicit operator bool() const { return peer != kNoPeer; }
};

struct PlanLane {
  int id = 0;
  QueueId out;
  QueueId in;
  std::vector<PlanStep> steps;
};

/// What slicing and queues must allow for. It is the same on all ranks.
struct PlanShape {
  int block_chunks = 1;
  int most_blocks = 1;      ///< of a rank's input or output
  int longest_message = 1;  ///< in chunks
  int most_staging_chunks = 0;
  int queues_per_peer = 1;
  int most_send_queues = 0;  ///< of one rank
  int buffering = 1;
  std::uint64_t hash = 0;
};

struct Plan {
  struct Average {
    Operand first;
    int count;
    int divisor;
  };
  /// Where some blocks of the caller's data are.
  struct Blocks {
    Operand first;
    int count = 0;
  };

  std::string name;
  int rank = 0;
  PlanShape shape;
  std::vector<PlanLane> lanes;     ///< none is empty
  std::vector<PlanStep> prologue;  ///< copies, before any lane starts a slice
  std::vector<PlanStep> epilogue;  ///< copies, after all have finished it
  std::vector<Average> averages;   ///< after those, for the `avg` operator
  int staging_chunks = 0;
  Blocks input;   ///< none if the caller supplies no input
  Blocks output;  ///< none if the call changes no output
  int input_space_blocks = 0;
  int output_space_blocks = 0;
};

/// `buffering` is from the verifier. In a collective with a root, ranks may differ in their placement.
PlanShape shape_of(const Schedule& schedule, int buffering, Placement placement);

/// `placement` is the caller's. If the schedule is for the other, the plan copies what it must.
Plan make_plan(const Schedule& schedule, const PlanShape& shape, int rank, Placement placement);

}  // namespace collc
