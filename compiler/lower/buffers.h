// Decides where each version lives, and adds the copies that messages and the output need.
#pragma once

#include "compiler/lower/buffer_assignment.h"
#include "compiler/lower/passes.h"

namespace collc {

class BufferPass {
 public:
  BufferPass(const Dataflow& flow, const std::vector<VersionUse>& uses, Placement placement);

  /// Sets the rank's scratch size, and adds a lane if there are copies that belong to no message.
  std::vector<Instruction> run(int id, const std::vector<Operation>& operations, Rank& rank);

 private:
  class RankPass;

  const Dataflow& flow_;
  const std::vector<VersionUse>& uses_;
  Placement placement_;
  std::vector<int> reads_left_;
  std::vector<BufferAssignment::Copies> copies_;
};

}  // namespace collc
