#pragma once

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

  bool end() override { return stream_.is_idle(); }

 private:
  DeviceWorkspace& workspace_;
  Stream& stream_;
};

}  // namespace collc
