#include "runtime/device/workspace.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <vector>

namespace collc {
namespace {

struct Pool {
  std::mutex mutex;
  std::vector<DeviceWorkspace*> idle;
};

/// Never destroyed: peers may still map its memory, and at exit the driver may be gone before us.
Pool& pool() {
  static auto* pool = new Pool;
  return *pool;
}

}  // namespace

std::byte* GrowingBuffer::at_least(std::size_t bytes) {
  if (bytes <= size_) return memory_.get();
  // Freeing waits for the whole device, so it must be rare.
  constexpr std::size_t kLeastBytes = 1 << 20;
  const std::size_t size = std::bit_ceil(std::max(bytes, kLeastBytes));
  size_ = 0;
  memory_.reset();
  memory_ = allocate_(size);
  size_ = size;
  return memory_.get();
}

DeviceWorkspace::DeviceWorkspace(Device& owner)
    : device(owner),
      inbound(owner.make_stream()),
      outbound(owner.make_stream()),
      pinned([&owner](std::size_t bytes) { return owner.allocate_pinned(bytes); }),
      scratch([&owner](std::size_t bytes) { return owner.allocate(bytes); }) {}

void DeviceWorkspace::synchronize() const {
  inbound->synchronize();
  outbound->synchronize();
}

void ReturnWorkspace::operator()(DeviceWorkspace* workspace) const noexcept {
  try {
    workspace->synchronize();
    const std::lock_guard lock(pool().mutex);
    pool().idle.push_back(workspace);
  } catch (const std::exception&) {
    // A device that has failed stays so, and its workspace is of no more use.
  }
}

WorkspaceLease lease_workspace(Device& device) {
  {
    const std::lock_guard lock(pool().mutex);
    std::vector<DeviceWorkspace*>& idle = pool().idle;
    const auto latest = std::find_if(idle.rbegin(), idle.rend(),
                                     [&](const DeviceWorkspace* each) { return &each->device == &device; });
    if (latest != idle.rend()) {
      DeviceWorkspace* workspace = *latest;
      idle.erase(std::next(latest).base());
      return WorkspaceLease(workspace);
    }
  }
  return WorkspaceLease(new DeviceWorkspace(device));
}

}  // namespace collc
