#include "runtime/engine/frames.h"

#include <cstring>

namespace collc {

void CallMemory::begin(const Slicing& slicing, const std::byte* input, std::byte* output) {
  slicing_ = &slicing;
  input_ = const_cast<std::byte*>(input);
  output_ = output;
  own_bytes_ = plan_.own_chunks * std::max(slicing.slice_bytes, slicing.padded_bytes);
  const std::size_t all_own_bytes = own_bytes_ * std::min<std::int64_t>(window_of(plan_), slicing.slices());
  const std::size_t block_bytes = padded_block_bytes();
  workspace_.grow_to(all_own_bytes + block_bytes * (plan_.input_space_blocks + plan_.output_space_blocks));
  if (block_bytes == 0) return;

  padded_input_ = workspace_.data() + all_own_bytes;
  padded_output_ = padded_input_ + block_bytes * plan_.input_space_blocks;
  const std::size_t even_bytes = slicing.chunk_bytes * plan_.shape.block_chunks;
  const std::size_t rest = slicing.block_bytes - even_bytes;
  for (int block = 0; block < plan_.input.count; ++block) {
    std::byte* copy = padded(plan_.input.first) + block * block_bytes;
    std::memcpy(copy, input + block * slicing.block_bytes + even_bytes, rest);
    std::memset(copy + rest, 0, block_bytes - rest);
  }
}

std::byte* CallMemory::padded(Operand first) const {
  return (first.space == Space::input ? padded_input_ : padded_output_) + first.block * padded_block_bytes();
}

void CallMemory::end() const {
  if (slicing_->padded_bytes == 0) return;
  const std::size_t even_bytes = slicing_->chunk_bytes * plan_.shape.block_chunks;
  for (int block = 0; block < plan_.output.count; ++block) {
    std::memcpy(output_ + block * slicing_->block_bytes + even_bytes,
                padded(plan_.output.first) + block * padded_block_bytes(),
                slicing_->block_bytes - even_bytes);
  }
}

void CallMemory::describe(std::int64_t slice, Frame& frame) const {
  const Slicing& slicing = *slicing_;
  const std::size_t width = slicing.width(slice);
  frame.width = width;
  frame.block_chunks = plan_.shape.block_chunks;
  frame.spaces[2] = {workspace_.data() + (slice & (window_of(plan_) - 1)) * own_bytes_, width, 0};
  if (slice == slicing.even_slices) {
    frame.spaces[0] = {padded_input_, width, 0};
    frame.spaces[1] = {padded_output_, width, 0};
    return;
  }
  const std::size_t gap = slicing.block_bytes - slicing.chunk_bytes * frame.block_chunks;
  const std::size_t offset = slice * slicing.slice_bytes;
  frame.spaces[0] = {plan_.input_space_blocks > 0 ? input_ + offset : nullptr, slicing.chunk_bytes, gap};
  frame.spaces[1] = {plan_.output_space_blocks > 0 ? output_ + offset : nullptr, slicing.chunk_bytes, gap};
}

}  // namespace collc
