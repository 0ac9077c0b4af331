// Turns a plan's operands into addresses, for each slice of one call.
#pragma once

#include <array>

#include "runtime/engine/page_buffer.h"
#include "runtime/engine/slicing.h"

namespace collc {

/// Where the chunks of one slice are.
struct Frame {
  struct Layout {
    std::byte* base;
    std::size_t chunk_stride;
    std::size_t block_gap;  ///< between the end of a block's last chunk and the next block
  };

  std::array<Layout, 3> spaces;
  std::size_t width;  ///< of each chunk, in this slice
  int block_chunks;

  const Layout& layout(Operand operand) const { return spaces[static_cast<int>(operand.space)]; }

  /// Of the `later`-th chunk after the operand's first.
  std::byte* address(Operand operand, int later = 0) const {
    const Layout& space = layout(operand);
    const std::size_t chunk = static_cast<std::size_t>(operand.block) * block_chunks + operand.chunk + later;
    const std::size_t block = later == 0 || space.block_gap == 0 ? operand.block : chunk / block_chunks;
    return space.base + chunk * space.chunk_stride + block * space.block_gap;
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

/// The memory of one call: the caller's buffers, our own chunks, and the padded copy of what does not divide.
class CallMemory {
 public:
  CallMemory(const Plan& plan, PageBuffer& workspace) : plan_(plan), workspace_(workspace) {}

  /// Also copies the part of the input that needs padding.
  void begin(const Slicing& slicing, const std::byte* input, std::byte* output);
  /// Copies the padded part of the output back.
  void end() const;
  void describe(std::int64_t slice, Frame& frame) const;

 private:
  std::size_t padded_block_bytes() const { return slicing_->padded_bytes * plan_.shape.block_chunks; }
  std::byte* padded(Operand first) const;

  const Plan& plan_;
  PageBuffer& workspace_;
  const Slicing* slicing_ = nullptr;
  std::byte* input_ = nullptr;  ///< written only in place, when it is the output too
  std::byte* output_ = nullptr;
  std::size_t own_bytes_ = 0;  ///< of one slice
  std::byte* padded_input_ = nullptr;
  std::byte* padded_output_ = nullptr;
};

}  // namespace collc
