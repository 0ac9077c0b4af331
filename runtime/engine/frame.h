// Turns a plan's operands into addresses, for one slice of a call.
#pragma once

#include <array>

#include "runtime/engine/slicing.h"

namespace collc {

/// Where the chunks of one slice are.
struct Frame {
  struct Layout {
    std::byte* base = nullptr;
    std::size_t chunk_stride = 0;
    std::ptrdiff_t block_gap = 0;      ///< below 0 if a block ends before its last chunk would
    const BlockCut* blocks = nullptr;  ///< in place of those two, for the buffers of an uneven call
  };

  std::array<Layout, 3> spaces;
  std::int64_t slice;
  std::size_t width;  ///< of the longest chunk, in this slice
  int block_chunks;

  const Layout& layout(Operand operand) const { return spaces[static_cast<int>(operand.space)]; }

  /// Of the `later`-th chunk after the operand's first.
  std::byte* chunk_address(Operand operand, int later) const {
    const Layout& space = layout(operand);
    if (space.blocks == nullptr) return address(operand, later);
    const int chunk = operand.chunk + later;
    const int blocks_on = block_chunks == 1 ? chunk : chunk / block_chunks;
    const BlockCut& block = space.blocks[operand.block + blocks_on];
    return space.base + block.offset + (chunk - blocks_on * block_chunks) * block.chunk_bytes +
           block.begin(slice);
  }

  /// An operand's address in a call that is not uneven.
  std::byte* address(Operand operand, int later = 0) const {
    const Layout& space = layout(operand);
    const std::size_t chunk = static_cast<std::size_t>(operand.block) * block_chunks + operand.chunk + later;
    const std::size_t block = later == 0 || space.block_gap == 0 ? operand.block : chunk / block_chunks;
    return space.base + (static_cast<std::ptrdiff_t>(chunk * space.chunk_stride) +
                         static_cast<std::ptrdiff_t>(block) * space.block_gap);
  }

  /// An operand's address in an even call, if the slice is the whole of every chunk and blocks have no gaps.
  std::byte* packed_address(Operand operand) const {
    return layout(operand).base +
           (static_cast<std::size_t>(operand.block) * block_chunks + operand.chunk) * width;
  }

  /// Whether `count` chunks from the operand on are evenly spaced.
  bool is_regular(Operand operand, int count) const {
    return layout(operand).block_gap == 0 || operand.chunk + count <= block_chunks;
  }

  /// The bytes `offset..offset + bytes` of those chunks, or if they are not regular, a run that covers them.
  Strided extent(Operand operand, int count, std::size_t offset, std::size_t bytes) const {
    const std::byte* first = address(operand) + offset;
    if (is_regular(operand, count)) return {first, bytes, layout(operand).chunk_stride, count};
    return {first, static_cast<std::size_t>(address(operand, count - 1) - address(operand)) + bytes, 0, 1};
  }
};

}  // namespace collc
