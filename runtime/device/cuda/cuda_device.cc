#include "runtime/device/cuda/cuda_device.h"

#include <fmt/core.h>

#include "collc/error.h"
#include "compiler/support/units.h"

namespace collc::cuda {
namespace {

/// No two allocations of a process ever have the same. 0 if there is none at that address.
unsigned long long allocation_id(const void* address) {
  unsigned long long id = 0;
  PointerAttribute attribute = PointerAttribute::buffer_id;
  void* value = &id;
  return driver().cuPointerGetAttributes(1, &attribute, &value, address) == kSuccess ? id : 0;
}

}  // namespace

CudaDevice::CudaDevice(ContextHandle context)
    : context_(context), witness_(CudaDevice::allocate(1)), witness_id_(allocation_id(witness_.get())) {}

bool CudaDevice::is_alive() const { return allocation_id(witness_.get()) == witness_id_; }

std::shared_ptr<std::byte> CudaDevice::owned(void* memory, Result (*free)(void*)) const {
  return {static_cast<std::byte*>(memory), [context = context_, free](std::byte* data) {
            // If these fail, the context is gone, and its memory with it.
            if (driver().cuCtxPushCurrent_v2(context) != kSuccess) return;
            free(data);
            ContextHandle ours = nullptr;
            driver().cuCtxPopCurrent_v2(&ours);
          }};
}

std::shared_ptr<std::byte> CudaDevice::allocate(std::size_t bytes) {
  const CurrentContext current(context_);
  void* memory = nullptr;
  check(driver().cuMemAlloc_v2(&memory, std::max<std::size_t>(bytes, 1)),
        fmt::format("allocate {}", format_size(static_cast<double>(bytes))));
  return owned(memory, driver().cuMemFree_v2);
}

std::shared_ptr<std::byte> CudaDevice::allocate_pinned(std::size_t bytes) {
  const CurrentContext current(context_);
  void* memory = nullptr;
  constexpr unsigned kForAllDevices = 1;  // CU_MEMHOSTALLOC_PORTABLE
  check(driver().cuMemHostAlloc(&memory, std::max<std::size_t>(bytes, 1), kForAllDevices),
        fmt::format("pin {} of host memory", format_size(static_cast<double>(bytes))));
  return owned(memory, driver().cuMemFreeHost);
}

std::unique_ptr<Stream> CudaDevice::make_stream() { return make_cuda_stream(*this); }

std::unique_ptr<Event> CudaDevice::record_event(void* callers_stream) {
  const CurrentContext current(context_);
  auto event = std::make_unique<CudaEvent>(context_);
  event->record(static_cast<StreamHandle>(callers_stream));
  return event;
}

std::unique_ptr<Gate> CudaDevice::close_gate(void* callers_stream) {
  if (driver().cuStreamWaitValue32_v2 == nullptr) return nullptr;
  const std::lock_guard lock(mutex_);
  if (!gate_words_) gate_words_.emplace(*this);
  const CurrentContext current(context_);
  return gate_words_->close(static_cast<StreamHandle>(callers_stream));
}

FunctionHandle CudaDevice::kernel(KernelKind kind) {
  const std::lock_guard lock(mutex_);
  FunctionHandle& function = kernels_[kind];
  if (function != nullptr) return function;
  ModuleHandle module = nullptr;
  check(driver().cuModuleLoadData(&module, ptx_of(kind).c_str()), "compile " + kind.name());
  check(driver().cuModuleGetFunction(&function, module, kind.name().c_str()), "find " + kind.name());
  return function;
}

IpcHandle CudaDevice::export_memory(std::byte* allocation) {
  const CurrentContext current(context_);
  IpcHandle handle{};
  check(driver().cuIpcGetMemHandle(&handle, allocation), "share memory with other processes");
  return handle;
}

std::byte* CudaDevice::import_memory(const IpcHandle& handle) {
  const std::lock_guard lock(mutex_);
  if (const auto known = imported_.find(handle); known != imported_.end()) return known->second;
  const CurrentContext current(context_);
  void* memory = nullptr;
  check(driver().cuIpcOpenMemHandle_v2(&memory, handle, kIpcLazyEnablePeerAccess), "map a peer's memory");
  return imported_[handle] = static_cast<std::byte*>(memory);
}

CudaEvent::CudaEvent(ContextHandle context)
    : context_(context), handle_(nullptr, driver().cuEventDestroy_v2) {
  EventHandle event = nullptr;
  check(driver().cuEventCreate(&event, kEventDisableTiming), "create an event");
  handle_.reset(event);
}

void CudaEvent::record(StreamHandle stream) {
  check(driver().cuEventRecord(handle_.get(), stream),
        "record an event (is the stream on the buffers' GPU?)");
}

bool CudaEvent::is_done() {
  const CurrentContext current(context_);
  const Result result = driver().cuEventQuery(handle_.get());
  if (result != kNotReady) check(result, "finish its work");
  return result == kSuccess;
}

}  // namespace collc::cuda
