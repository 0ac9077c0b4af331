#pragma once

#include <utility>

#include "runtime/device/workspace.h"

namespace collc {

/// Works in the caller's device buffers, with the device's kernels.
class ResidentMemory final : public DirectMemory {
 public:
  explicit ResidentMemory(DeviceWorkspace& workspace) : workspace_(workspace), stream_(*workspace.inbound) {}

  DeviceKernels* begin(const Plan& plan, const Slicing& slicing, const Call& call) override {
    use_workspace(workspace_.scratch.at_least(lay_out(plan, slicing, call)));
    return &stream_;
  }

  bool end() override {
    if (!std::exchange(is_ending_, true)) finish_output();
    return stream_.is_idle();
  }

 private:
  void copy(std::byte* dst, const std::byte* src, std::size_t bytes) override {
    stream_.copy(dst, nullptr, src, bytes);
  }
  void zero(std::byte* data, std::size_t bytes) override { stream_.zero(data, bytes); }

  DeviceWorkspace& workspace_;
  Stream& stream_;
  bool is_ending_ = false;
};

}  // namespace collc
