#include "runtime/device/device.h"

#include <cstring>
#include <thread>

#include "runtime/device/workspace.h"

namespace collc {

void copy_on_host(const StridedCopy& copy) {
  for (std::size_t run = 0; run < copy.count; ++run)
    std::memcpy(copy.dst + run * copy.dst_stride, copy.src + run * copy.src_stride, copy.width);
}

void copy_between_kinds(const StridedCopy& copy) {
  if (copy.width == 0 || copy.count == 0) return;
  Device* device = device_of(copy.dst);
  if (device == nullptr) device = device_of(copy.src);
  if (device == nullptr) return copy_on_host(copy);
  for (const std::unique_ptr<Event> earlier = device->record_event(nullptr); !earlier->is_done();)
    std::this_thread::yield();
  const WorkspaceLease workspace = lease_workspace(*device);
  workspace->inbound->transfer(copy);
  workspace->inbound->synchronize();
}

void copy_bytes_between_kinds(void* dst, const void* src, std::size_t bytes) {
  copy_between_kinds({static_cast<std::byte*>(dst), bytes, static_cast<const std::byte*>(src), bytes, bytes});
}

}  // namespace collc
