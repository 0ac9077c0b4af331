#include "runtime/engine/call_memory.h"

#include <cstring>

namespace collc {

std::size_t DirectMemory::lay_out(const Plan& plan, const Slicing& slicing, const Call& call) {
  plan_ = &plan;
  slicing_ = &slicing;
  input_ = static_cast<std::byte*>(const_cast<void*>(call.input));
  output_ = static_cast<std::byte*>(call.output);
  staging_bytes_ = plan.staging_chunks * slicing.widest();
  all_staging_bytes_ = staging_bytes_ * std::min<std::int64_t>(window_of(plan), slicing.slices());
  return all_staging_bytes_ + padded_block_bytes() * (plan.input_space_blocks + plan.output_space_blocks);
}

void DirectMemory::use_workspace(std::byte* workspace) {
  staging_ = workspace;
  if (slicing_->padded_bytes > 0) pad_input();
}

void DirectMemory::pad_input() {
  const std::size_t block_bytes = padded_block_bytes();
  padded_input_ = staging_ + all_staging_bytes_;
  padded_output_ = padded_input_ + block_bytes * plan_->input_space_blocks;
  const std::size_t even_bytes = slicing_->chunk_bytes * plan_->shape.block_chunks;
  const std::size_t rest = slicing_->block_bytes - even_bytes;
  for (int block = 0; block < plan_->input.count; ++block) {
    std::byte* first = padded(plan_->input.first) + block * block_bytes;
    copy(first, input_ + block * slicing_->block_bytes + even_bytes, rest);
    zero(first + rest, block_bytes - rest);
  }
}

std::byte* DirectMemory::padded(Operand first) const {
  return (first.space == Space::input ? padded_input_ : padded_output_) + first.block * padded_block_bytes();
}

void DirectMemory::finish_output() {
  if (slicing_->padded_bytes > 0) unpad_output();
}

void DirectMemory::unpad_output() {
  const std::size_t even_bytes = slicing_->chunk_bytes * plan_->shape.block_chunks;
  for (int block = 0; block < plan_->output.count; ++block) {
    copy(output_ + block * slicing_->block_bytes + even_bytes,
         padded(plan_->output.first) + block * padded_block_bytes(), slicing_->block_bytes - even_bytes);
  }
}

bool DirectMemory::open_slice(std::int64_t slice, Frame& frame, ZeroCopySends& /*zero_copy_sends*/) {
  const Slicing& slicing = *slicing_;
  const std::size_t width = slicing.width(slice);
  frame.width = width;
  frame.block_chunks = plan_->shape.block_chunks;
  frame.spaces[2] = {staging_ + (slice & (window_of(*plan_) - 1)) * staging_bytes_, width, 0};
  if (slice == slicing.even_slices) {
    frame.spaces[0] = {padded_input_, width, 0};
    frame.spaces[1] = {padded_output_, width, 0};
    return true;
  }
  const std::size_t gap = slicing.block_bytes - slicing.chunk_bytes * frame.block_chunks;
  const std::size_t offset = slice * slicing.slice_bytes;
  frame.spaces[0] = {plan_->input_space_blocks > 0 ? input_ + offset : nullptr, slicing.chunk_bytes, gap};
  frame.spaces[1] = {plan_->output_space_blocks > 0 ? output_ + offset : nullptr, slicing.chunk_bytes, gap};
  return true;
}

DeviceKernels* HostMemory::begin(const Plan& plan, const Slicing& slicing, const Call& call) {
  workspace_.grow_to(lay_out(plan, slicing, call));
  use_workspace(workspace_.data());
  return nullptr;
}

bool HostMemory::end() {
  finish_output();
  return true;
}

void HostMemory::copy(std::byte* dst, const std::byte* src, std::size_t bytes) {
  std::memcpy(dst, src, bytes);
}
void HostMemory::zero(std::byte* data, std::size_t bytes) { std::memset(data, 0, bytes); }

}  // namespace collc
