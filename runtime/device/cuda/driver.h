// The part of CUDA's driver API that we use. It is looked up at run time, so neither the toolkit nor the
// driver is needed to build, or to run on host memory. Names and values are those of NVIDIA's <cuda.h>.
#pragma once

#include <cstddef>
#include <string_view>

#include "runtime/device/device.h"

namespace collc::cuda {

using Result = int;
inline constexpr Result kSuccess = 0;
inline constexpr Result kNotReady = 600;

/// Opaque. With unified addressing, a `CUdeviceptr` is passed as a pointer is.
using ContextHandle = struct OpaqueContext*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;

enum class PointerAttribute : int {
  context = 1,
  memory_type = 2,
  buffer_id = 7,
  is_managed = 8,
  device_ordinal = 9
};
enum class MemoryType : unsigned { none = 0, host = 1, device = 2, unified = 4 };

inline constexpr unsigned kStreamNonBlocking = 1;
/// The driver takes it for its highest.
inline constexpr int kUrgentPriority = -100;
inline constexpr unsigned kWaitUntilAtLeast = 0;
inline constexpr unsigned kEventDisableTiming = 2;
inline constexpr unsigned kIpcLazyEnablePeerAccess = 1;

/// `CUDA_MEMCPY2D`.
struct Copy2D {
  struct Side {
    std::size_t x = 0;
    std::size_t y = 0;
    MemoryType type = MemoryType::unified;
    const void* host = nullptr;
    const void* address = nullptr;
    void* array = nullptr;
    std::size_t pitch = 0;
  };

  Side src;
  Side dst;
  std::size_t width = 0;
  std::size_t height = 0;
};

struct Driver {
  Result (*cuInit)(unsigned flags);
  Result (*cuGetErrorString)(Result error, const char** text);
  Result (*cuDeviceGetCount)(int* count);
  Result (*cuDeviceGet)(int* device, int ordinal);
  Result (*cuDevicePrimaryCtxRetain)(ContextHandle* context, int device);
  Result (*cuCtxPushCurrent_v2)(ContextHandle context);
  Result (*cuCtxPopCurrent_v2)(ContextHandle* context);
  Result (*cuPointerGetAttributes)(unsigned count, PointerAttribute* attributes, void** values,
                                   const void* address);

  Result (*cuMemAlloc_v2)(void** address, std::size_t bytes);
  Result (*cuMemFree_v2)(void* address);
  Result (*cuMemHostAlloc)(void** address, std::size_t bytes, unsigned flags);
  Result (*cuMemFreeHost)(void* address);
  Result (*cuIpcGetMemHandle)(IpcHandle* handle, void* address);
  Result (*cuIpcOpenMemHandle_v2)(void** address, IpcHandle handle, unsigned flags);

  Result (*cuStreamCreate)(StreamHandle* stream, unsigned flags);
  Result (*cuStreamCreateWithPriority)(StreamHandle* stream, unsigned flags, int priority);
  Result (*cuStreamDestroy_v2)(StreamHandle stream);
  Result (*cuStreamSynchronize)(StreamHandle stream);
  /// Null before CUDA 11.7.
  Result (*cuStreamWaitValue32_v2)(StreamHandle stream, const void* address, std::uint32_t value,
                                   unsigned flags);
  Result (*cuEventCreate)(EventHandle* event, unsigned flags);
  Result (*cuEventDestroy_v2)(EventHandle event);
  Result (*cuEventRecord)(EventHandle event, StreamHandle stream);
  Result (*cuEventQuery)(EventHandle event);

  Result (*cuMemcpyAsync)(void* dst, const void* src, std::size_t bytes, StreamHandle stream);
  Result (*cuMemcpy2DAsync_v2)(const Copy2D* copy, StreamHandle stream);
  Result (*cuMemsetD8Async)(void* address, unsigned char value, std::size_t bytes, StreamHandle stream);
  Result (*cuModuleLoadData)(ModuleHandle* module, const void* image);
  Result (*cuModuleGetFunction)(FunctionHandle* function, ModuleHandle module, const char* name);
  Result (*cuLaunchKernel)(FunctionHandle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                           unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                           StreamHandle stream, void** parameters, void** extra);
};

/// Null if this machine has no driver, or one from before CUDA 11.
const Driver* find_driver();
/// For use once `find_driver` has found it.
inline const Driver& driver() { return *find_driver(); }

/// Throws RunError.
void check(Result result, std::string_view action);

/// Makes a context this thread's current one, and then restores the caller's.
class CurrentContext {
 public:
  explicit CurrentContext(ContextHandle context);
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext();
};

}  // namespace collc::cuda
