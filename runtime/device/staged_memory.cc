#include "runtime/device/staged_memory.h"

#include <algorithm>
#include <cstring>

namespace collc {
namespace {

/// A copy costs some microseconds to start, in which the bus could move a few hundred KiB.
constexpr std::size_t kStageBytes = 2 << 20;
constexpr std::size_t kPinnedBytes = 16 << 20;
/// The first copy in and the last copy out overlap with nothing, so they should be a small part of the call.
constexpr std::int64_t kLeastStages = 8;

}  // namespace

DeviceKernels* StagedMemory::begin(const Plan& plan, const Slicing& slicing, const Call& call) {
  plan_ = &plan;
  slicing_ = &slicing;
  call_ = call;
  const std::size_t chunks =
      static_cast<std::size_t>(plan.input_space_blocks + plan.output_space_blocks) * plan.shape.block_chunks;
  const std::size_t slice_bytes = std::max<std::size_t>(chunks * slicing.widest(), 1);
  stage_slices_ = std::max<std::int64_t>(
      std::min<std::int64_t>(slicing.even_slices / kLeastStages, kStageBytes / slice_bytes), 1);
  even_stages_ = (slicing.even_slices + stage_slices_ - 1) / stage_slices_;
  stages_ = even_stages_ + slicing.slices() - slicing.even_slices;
  buffer_bytes_ = slice_bytes * stage_slices_;
  buffer_count_ = std::min(std::clamp<std::int64_t>(kPinnedBytes / buffer_bytes_, 2, kMostBuffers), stages_);
  staging_bytes_ = plan.staging_chunks * slicing.widest();
  pinned_ = workspace_.pinned.at_least(buffer_count_ * buffer_bytes_ + window_of(plan) * staging_bytes_);
  return nullptr;
}

std::int64_t StagedMemory::stage_of(std::int64_t slice) const {
  return slice == slicing_->even_slices ? even_stages_ : slice / stage_slices_;
}

std::size_t StagedMemory::width_of(std::int64_t stage) const {
  if (stage == even_stages_) return slicing_->padded_bytes;
  return std::min(offset_of(1), slicing_->chunk_bytes - offset_of(stage));
}

std::byte* StagedMemory::address(std::int64_t stage, Operand first) const {
  const std::size_t block = first.block + (first.space == Space::output ? plan_->input_space_blocks : 0);
  return pinned_ + stage % buffer_count_ * buffer_bytes_ +
         block * plan_->shape.block_chunks * width_of(stage);
}

void StagedMemory::copy_stage(std::int64_t stage, bool inward) {
  const Plan::Blocks& blocks = inward ? plan_->input : plan_->output;
  if (blocks.count == 0) return;
  auto* callers = static_cast<std::byte*>(inward ? const_cast<void*>(call_.input) : call_.output);
  std::byte* ours = address(stage, blocks.first);
  const auto copy_runs = [&](std::byte* staged, std::size_t staged_stride, std::byte* theirs,
                             std::size_t their_stride, std::size_t width, std::size_t count) {
    const StridedCopy copy = inward ? StridedCopy{staged, staged_stride, theirs, their_stride, width, count}
                                    : StridedCopy{theirs, their_stride, staged, staged_stride, width, count};
    if (!(inward ? input_on_device_ : output_on_device_)) return copy_on_host(copy);
    (inward ? workspace_.inbound : workspace_.outbound)->transfer(copy);
  };

  const std::size_t block_chunks = plan_->shape.block_chunks;
  const std::size_t width = width_of(stage);
  const std::size_t even_bytes = slicing_->chunk_bytes * block_chunks;
  const std::size_t rest = slicing_->block_bytes - even_bytes;
  if (stage == even_stages_) {
    if (inward) std::memset(ours, 0, blocks.count * block_chunks * width);
    return copy_runs(ours, block_chunks * width, callers + even_bytes, slicing_->block_bytes, rest,
                     blocks.count);
  }
  // With no rest between the blocks, all their chunks are evenly spaced.
  const int blocks_at_once = rest == 0 ? blocks.count : 1;
  for (int block = 0; block < blocks.count; block += blocks_at_once) {
    copy_runs(ours + block * block_chunks * width, width,
              callers + block * slicing_->block_bytes + offset_of(stage), slicing_->chunk_bytes, width,
              blocks_at_once * block_chunks);
  }
}

void StagedMemory::load_ahead(ZeroCopySends& zero_copy_sends) {
  for (; loaded_ < std::min(stages_, stored_ + buffer_count_); ++loaded_) {
    Buffer& buffer = buffers_[loaded_ % buffer_count_];
    if (!workspace_.outbound->has_reached(buffer.stored_at) ||
        !zero_copy_sends.free_to_write({address(loaded_, {Space::input}), buffer_bytes_, 0, 1})) {
      return;
    }
    copy_stage(loaded_, true);
    buffer.loaded_at = workspace_.inbound->mark();
  }
}

bool StagedMemory::open_slice(std::int64_t slice, Frame& frame, ZeroCopySends& zero_copy_sends) {
  load_ahead(zero_copy_sends);
  const std::int64_t stage = stage_of(slice);
  if (stage >= loaded_ || !workspace_.inbound->has_reached(buffers_[stage % buffer_count_].loaded_at))
    return false;
  const std::size_t offset = stage == even_stages_ ? 0 : slice % stage_slices_ * slicing_->slice_bytes;
  frame.width = slicing_->width(slice);
  frame.block_chunks = plan_->shape.block_chunks;
  frame.spaces[0] = {address(stage, {Space::input}) + offset, width_of(stage), 0};
  frame.spaces[1] = {address(stage, {Space::output}) + offset, width_of(stage), 0};
  frame.spaces[2] = {pinned_ + buffer_count_ * buffer_bytes_ + slice % window_of(*plan_) * staging_bytes_,
                     frame.width, 0};
  return true;
}

void StagedMemory::close_slice(std::int64_t slice) {
  if (slice + 1 < slicing_->slices() && stage_of(slice + 1) == stored_) return;
  copy_stage(stored_, false);
  buffers_[stored_++ % buffer_count_].stored_at = workspace_.outbound->mark();
}

}  // namespace collc
