#pragma once

#include <functional>

#include "runtime/device/device.h"

namespace collc {

/// Memory that only grows. Growing loses the content.
class GrowingBuffer {
 public:
  explicit GrowingBuffer(std::function<std::shared_ptr<std::byte>(std::size_t)> allocate)
      : allocate_(std::move(allocate)) {}

  std::byte* at_least(std::size_t bytes);

 private:
  std::function<std::shared_ptr<std::byte>(std::size_t)> allocate_;
  std::shared_ptr<std::byte> memory_;
  std::size_t size_ = 0;
};

/// What one call needs of a device. All of it is slow to make, so the process keeps it for later calls.
struct DeviceWorkspace {
  explicit DeviceWorkspace(Device& owner);

  /// Waits for both streams.
  void synchronize() const;

  Device& device;
  std::unique_ptr<Stream> inbound;   ///< for copies to the host, and for kernels
  std::unique_ptr<Stream> outbound;  ///< for copies to the device, so that both directions run at once
  GrowingBuffer pinned;
  GrowingBuffer scratch;
  /// Peers map these, so they are made once, at one size.
  std::shared_ptr<std::byte> slots;
  IpcHandle slots_handle{};
};

/// Waits for the streams, so that nothing of a failed call still touches the caller's memory.
struct ReturnWorkspace {
  void operator()(DeviceWorkspace* workspace) const noexcept;
};

using WorkspaceLease = std::unique_ptr<DeviceWorkspace, ReturnWorkspace>;

WorkspaceLease lease_workspace(Device& device);

}  // namespace collc
