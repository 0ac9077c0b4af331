#pragma once

#include <vector>

#include "runtime/engine/call_shape.h"

namespace collc {

/// An extent for each rank, with what calls need to know of them.
struct BlockLayout {
  /// Null displacements put each block after the one before. Throws UsageError.
  BlockLayout(std::span<const std::ptrdiff_t> counts, const std::ptrdiff_t* displacements);

  std::vector<Extent> blocks;
  std::size_t total = 0;
  std::size_t end = 0;  ///< of the last block that is not empty
  bool overlaps = false;
};

/// What a caller's two buffers and their layouts say about an uneven call.
class UnevenShape {
 public:
  /// A buffer of one block has no layout, and allgatherv and gatherv have none for the input. Throws
  /// UsageError as `shape_call` does, and if blocks do not fit or overlap. The layouts must outlive it.
  UnevenShape(const Collective& collective, int rank, Input input, const BlockLayout* input_layout,
              Output output, const BlockLayout* output_layout, const Operator& op);
  UnevenShape(const UnevenShape&) = delete;
  UnevenShape& operator=(const UnevenShape&) = delete;

  const CallShape& shape() const { return shape_; }

 private:
  Extent own_input_;
  Extent own_output_;
  UnevenBlocks blocks_;
  CallShape shape_;
};

}  // namespace collc
