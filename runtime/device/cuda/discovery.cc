// Finds the device that a pointer belongs to.
#include <list>

#include "collc/error.h"
#include "runtime/device/cuda/cuda_device.h"
#include "runtime/device/host_ranges.h"

namespace collc {
namespace {

using namespace cuda;

/// Never destroyed: at exit, the driver may be gone before us.
class Devices {
 public:
  static Devices& instance() {
    static auto* devices = new Devices;
    return *devices;
  }

  Device& of_context(ContextHandle context) {
    const std::lock_guard lock(mutex_);
    for (CudaDevice& device : devices_) {
      if (device.context() == context && device.is_alive()) return device;
    }
    return devices_.emplace_front(context);
  }

  Device& primary(int ordinal) {
    int device = 0;
    ContextHandle context = nullptr;
    check(driver().cuDeviceGet(&device, ordinal), "find a GPU");
    check(driver().cuDevicePrimaryCtxRetain(&context, device),
          "open a GPU");  // for good, as the device is kept
    return of_context(context);
  }

 private:
  std::mutex mutex_;
  std::list<CudaDevice> devices_;
};

}  // namespace

bool has_device_driver() { return find_driver() != nullptr; }

Device* device_of(const void* address) {
  if (find_driver() == nullptr || is_surely_host_memory(address)) return nullptr;
  MemoryType type = MemoryType::none;
  unsigned is_managed = 0;
  ContextHandle context = nullptr;
  int ordinal = 0;
  std::array attributes{PointerAttribute::memory_type, PointerAttribute::is_managed,
                        PointerAttribute::context, PointerAttribute::device_ordinal};
  std::array<void*, attributes.size()> values{&type, &is_managed, &context, &ordinal};
  // It fails until the program has started the driver, and until then there is no device memory.
  if (driver().cuPointerGetAttributes(attributes.size(), attributes.data(), values.data(), address) !=
          kSuccess ||
      (type != MemoryType::device && is_managed == 0)) {
    return nullptr;
  }
  // Memory from a pool, or mapped by hand, belongs to a GPU but to no context.
  return context != nullptr ? &Devices::instance().of_context(context)
                            : &Devices::instance().primary(ordinal);
}

Device& open_device(int number) {
  if (find_driver() == nullptr)
    throw UsageError("there is no CUDA driver: libcuda.so.1, of CUDA 11 or later, cannot be loaded");
  int count = 0;
  try {
    check(driver().cuInit(0), "start");
    check(driver().cuDeviceGetCount(&count), "count the GPUs");
  } catch (const RunError& error) {
    throw UsageError(error.what());
  }
  if (count == 0) throw UsageError("CUDA finds no GPU");
  return Devices::instance().primary(number % count);
}

}  // namespace collc
