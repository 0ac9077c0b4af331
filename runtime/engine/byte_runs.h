// Where chunks differ, a piece of a step is no regular pattern in memory, but a list.
#pragma once

#include <vector>

#include "runtime/engine/frame.h"

namespace collc {

/// Bytes that are consecutive in all of a step's operands, and that are combined in one way.
struct ByteRun {
  const std::byte* src;
  std::byte* dst;
  std::size_t received_at;  ///< offsets in the two messages
  std::size_t sent_at;
  std::size_t bytes;
  Terms terms;
};

/// The bytes `offset..offset + bytes` of each chunk's slice, as far as the chunk has them.
struct Piece {
  std::size_t offset = 0;
  std::size_t bytes = 0;
  std::size_t received_stride = 0;  ///< between the chunks of the message that comes in; 0 if they are packed
};

/// Replaces what `found` had.
void find_byte_runs(const PlanStep& step, std::span<const PlanRun> chunks, const Slicing& slicing,
                    const Frame& frame, const Piece& piece, std::vector<ByteRun>& found);

}  // namespace collc
