#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "runtime/device/cuda/gate_words.h"
#include "runtime/device/cuda/ptx.h"

namespace collc::cuda {

/// One context of the program's, usually a GPU's primary one.
class CudaDevice final : public Device {
 public:
  explicit CudaDevice(ContextHandle context);

  ContextHandle context() const { return context_; }
  /// False once the program has reset or destroyed the context, whose handle may then name a new one.
  bool is_alive() const;
  /// The context must be current.
  FunctionHandle kernel(KernelKind kind);

  std::shared_ptr<std::byte> allocate(std::size_t bytes) override;
  std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) override;
  std::unique_ptr<Stream> make_stream() override;
  std::unique_ptr<Event> record_event(void* callers_stream) override;
  std::unique_ptr<Gate> close_gate(void* callers_stream) override;
  IpcHandle export_memory(std::byte* allocation) override;
  std::byte* import_memory(const IpcHandle& handle) override;

 private:
  std::shared_ptr<std::byte> owned(void* memory, Result (*free)(void*)) const;

  ContextHandle context_;
  std::shared_ptr<std::byte> witness_;  ///< an allocation that goes with the context
  unsigned long long witness_id_;
  std::mutex mutex_;  ///< guards the rest
  std::optional<GateWords> gate_words_;
  std::map<KernelKind, FunctionHandle> kernels_;
  std::map<IpcHandle, std::byte*> imported_;
};

class CudaEvent final : public Event {
 public:
  /// For this and `record`, the context must be current.
  explicit CudaEvent(ContextHandle context);

  void record(StreamHandle stream);
  bool is_done() override;

 private:
  ContextHandle context_;
  std::unique_ptr<OpaqueEvent, Result (*)(EventHandle)> handle_;
};

std::unique_ptr<Stream> make_cuda_stream(CudaDevice& device);

}  // namespace collc::cuda
