#include "runtime/device/cuda/driver.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <optional>

#include "collc/error.h"

namespace collc::cuda {
namespace {

/// The library stays loaded, since the program may be using it too.
std::optional<Driver> load_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return std::nullopt;
  Driver driver{};
  bool is_complete = true;
  const auto look_up = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    is_complete &= function != nullptr;
  };
#define COLLC_LOOK_UP(name) look_up(driver.name, #name)
  COLLC_LOOK_UP(cuInit);
  COLLC_LOOK_UP(cuGetErrorString);
  COLLC_LOOK_UP(cuDeviceGetCount);
  COLLC_LOOK_UP(cuDeviceGet);
  COLLC_LOOK_UP(cuDevicePrimaryCtxRetain);
  COLLC_LOOK_UP(cuCtxPushCurrent_v2);
  COLLC_LOOK_UP(cuCtxPopCurrent_v2);
  COLLC_LOOK_UP(cuPointerGetAttributes);
  COLLC_LOOK_UP(cuMemAlloc_v2);
  COLLC_LOOK_UP(cuMemFree_v2);
  COLLC_LOOK_UP(cuMemHostAlloc);
  COLLC_LOOK_UP(cuMemFreeHost);
  COLLC_LOOK_UP(cuIpcGetMemHandle);
  COLLC_LOOK_UP(cuIpcOpenMemHandle_v2);
  COLLC_LOOK_UP(cuStreamCreate);
  COLLC_LOOK_UP(cuStreamCreateWithPriority);
  COLLC_LOOK_UP(cuStreamDestroy_v2);
  COLLC_LOOK_UP(cuStreamSynchronize);
  COLLC_LOOK_UP(cuEventCreate);
  COLLC_LOOK_UP(cuEventDestroy_v2);
  COLLC_LOOK_UP(cuEventRecord);
  COLLC_LOOK_UP(cuEventQuery);
  COLLC_LOOK_UP(cuMemcpyAsync);
  COLLC_LOOK_UP(cuMemcpy2DAsync_v2);
  COLLC_LOOK_UP(cuMemsetD8Async);
  COLLC_LOOK_UP(cuModuleLoadData);
  COLLC_LOOK_UP(cuModuleGetFunction);
  COLLC_LOOK_UP(cuLaunchKernel);
  if (!is_complete) return std::nullopt;
  COLLC_LOOK_UP(cuStreamWaitValue32_v2);
#undef COLLC_LOOK_UP
  return driver;
}

}  // namespace

const Driver* find_driver() {
  static const std::optional<Driver> driver = load_driver();
  return driver ? &*driver : nullptr;
}

void check(Result result, std::string_view action) {
  if (result == kSuccess) return;
  const char* text = nullptr;
  if (driver().cuGetErrorString(result, &text) != kSuccess) text = "an unknown error";
  throw RunError(fmt::format("CUDA could not {}: {} ({})", action, text, result));
}

CurrentContext::CurrentContext(ContextHandle context) {
  check(driver().cuCtxPushCurrent_v2(context), "make a context current");
}

CurrentContext::~CurrentContext() {
  ContextHandle ours = nullptr;
  driver().cuCtxPopCurrent_v2(&ours);  // it fails only with an empty stack, or once the driver has shut down
}

}  // namespace collc::cuda
