// Runs a call on device buffers with the CPU, in pinned copies of a few slices at a time. Its messages are
// those of a call on host memory, so peers need not know, and may have either kind.
#pragma once

#include "runtime/device/workspace.h"

namespace collc {

/// A stage is some consecutive slices of every chunk. While the executor works on one, the next are being
/// copied in, and the last is being copied out.
class StagedMemory final : public CallMemory {
 public:
  /// The workspaces are of the devices that have the two buffers. One may be null, for host memory.
  StagedMemory(DeviceWorkspace* of_input, DeviceWorkspace* of_output)
      : loader_(of_input != nullptr ? *of_input : *of_output),
        storer_(of_output != nullptr ? *of_output : *of_input),
        input_on_device_(of_input != nullptr),
        output_on_device_(of_output != nullptr) {}

  DeviceKernels* begin(const Plan& plan, const Slicing& slicing, const Call& call) override;
  bool open_slice(std::int64_t slice, Frame& frame, ZeroCopySends& zero_copy_sends) override;
  void close_slice(std::int64_t slice) override;
  bool end() override { return storer_.outbound->is_idle(); }

 private:
  static constexpr std::int64_t kMostBuffers = 8;

  struct Buffer {
    Stream::Position loaded_at = 0;
    Stream::Position stored_at = 0;
  };

  std::int64_t stage_of(std::int64_t slice) const { return slice / stage_slices_; }
  std::size_t offset_of(std::int64_t stage) const { return stage * stage_slices_ * slicing_->slice_bytes; }
  /// Of the longest chunk.
  std::size_t width_of(std::int64_t stage) const;
  std::byte* address(std::int64_t stage, Operand first) const;
  void load_ahead(ZeroCopySends& zero_copy_sends);
  void copy_stage(std::int64_t stage, bool inward);

  DeviceWorkspace& loader_;
  DeviceWorkspace& storer_;
  bool input_on_device_;
  bool output_on_device_;
  const Plan* plan_ = nullptr;
  const Slicing* slicing_ = nullptr;
  Call call_;

  std::int64_t stage_slices_ = 1;
  std::int64_t stages_ = 0;
  std::int64_t buffer_count_ = 0;
  std::size_t buffer_bytes_ = 0;
  std::size_t staging_bytes_ = 0;  ///< of one slice
  std::byte* pinned_ = nullptr;
  std::array<Buffer, kMostBuffers> buffers_{};
  std::int64_t loaded_ = 0;  ///< stages whose copy has been started
  std::int64_t stored_ = 0;
};

}  // namespace collc
