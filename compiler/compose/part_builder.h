#pragma once

#include <functional>

#include "compiler/compose/group_flows.h"
#include "compiler/compose/recipe.h"
#include "compiler/verify/contributors.h"

namespace collc {

/// One group's run of a built-in algorithm. All its members must describe it alike.
struct Phase {
  const std::string& algorithm;
  std::span<const int> members;
  int order;  ///< a rank's phases run in rising order; those with the same, side by side
  /// Appends the collective's chunks that one of the group's stands for. There may be none.
  std::function<void(int chunk, std::vector<ChunkRange>& chunks)> chunks_of;
  std::span<const Contributors>
      contributors{};  ///< to what each member starts with, if the collective reduces
  int channel = 0;
};

/// For a group whose chunks are the collective's.
inline void same_chunk(int chunk, std::vector<ChunkRange>& chunks) { append(chunks, {chunk, chunk + 1}); }

/// Collects one rank's messages from its phases.
class PartBuilder {
 public:
  PartBuilder(const PartOptions& options, int block_chunks, GroupFlows& flows);

  /// In rising order. It does nothing unless the rank is a member.
  void add(const Phase& phase);
  /// Lowers and verifies.
  VerifiedPart finish(std::string name, const PartBounds& bounds);

 private:
  Contributors contributors_to(const Phase& phase, std::uint64_t members) const;

  const PartOptions& options_;
  GroupFlows& flows_;
  Dataflow flow_;
  std::vector<int> levels_;                 ///< by transfer
  std::vector<Contributors> contributors_;  ///< by transfer
  int rounds_ = 0;
  std::vector<ChunkRange> chunks_;  ///< of the message at hand
};

}  // namespace collc
