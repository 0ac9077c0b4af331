#include "runtime/engine/repacked_memory.h"

#include <cstring>

namespace collc {

DeviceKernels* RepackedMemory::begin(const Plan& plan, const Slicing& slicing, const Call& call) {
  plan_ = &plan;
  slicing_ = &slicing;
  original_.begin(plan, callers_, call);
  copy_bytes_ = slicing.slice_bytes * (plan.callers_chunks() + plan.staging_chunks);
  memory_.resize(copy_bytes_ * std::min(kCopies, slicing.slices));
  return nullptr;
}

template <class Visitor>
void RepackedMemory::for_each_chunk(const Copy& copy, const Plan::Blocks& blocks, int first_index,
                                    Visitor&& visit) const {
  for (int block = 0; block < blocks.count; ++block) {
    const Operand first{blocks.first.space, blocks.first.block + block, 0};
    for (int chunk = 0; chunk < plan_->shape.block_chunks; ++chunk) {
      const std::size_t bytes =
          callers_.block(first_index + block).part(chunk, copy.original.begin, callers_.slice_bytes);
      if (bytes == 0) break;
      visit(block, copy.ours.address(first, chunk), copy.original.chunk_address(first, chunk),
            bytes / callers_.element_bytes);
    }
  }
}

bool RepackedMemory::open_slice(std::int64_t slice, Frame& frame, ZeroCopySends& zero_copy_sends) {
  Copy& copy = copies_[slice % kCopies];
  std::byte* input = memory_.data() + slice % kCopies * copy_bytes_;
  if (slice >= closed_ + kCopies || !zero_copy_sends.free_to_write({input, copy_bytes_, 0, 1}) ||
      !original_.open_slice(slice, copy.original, zero_copy_sends))
    return false;
  const std::size_t width = slicing_->width(slice);
  std::byte* output = input + width * plan_->input_space_blocks * plan_->shape.block_chunks;
  frame = copy.ours = {{{{input, width}, {output, width}, {input + width * plan_->callers_chunks(), width}}},
                       slicing_->begin(slice),
                       width,
                       plan_->shape.block_chunks};
  for_each_chunk(copy, plan_->input, 0,
                 [&](int, std::byte* ours, const std::byte* theirs, std::size_t count) {
                   wide_ ? wide_->widen(ours, theirs, count)
                         : void(std::memcpy(ours, theirs, count * callers_.element_bytes));
                 });
  return true;
}

void RepackedMemory::close_slice(std::int64_t slice) {
  for_each_chunk(copies_[slice % kCopies], plan_->output, plan_->input_space_blocks,
                 [&](int block, const std::byte* ours, std::byte* theirs, std::size_t count) {
                   wide_ ? wide_->divide(theirs, ours, count, plan_->output_terms[block])
                         : void(std::memcpy(theirs, ours, count * callers_.element_bytes));
                 });
  original_.close_slice(slice);
  ++closed_;
}

}  // namespace collc
