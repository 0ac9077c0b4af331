// A libcuda.so.1 for machines with no GPU. It is as unforgiving as the documentation allows: the CPU faults
// on device memory, and a stream does its work only when it has been asked about it a few times, so whatever
// does not wait for a copy sees the old bytes. Kernels run on the CPU, by their name.
//
// Whatever may wait for the whole device fails while a stream waits for a value, where a GPU could hang.
//
// STAND_IN_FAILS names a function that always fails. With STAND_IN_REPORT, it says at exit what it did.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "runtime/device/cuda/driver.h"
#include "runtime/device/cuda/ptx.h"
#include "runtime/kernels/data_type.h"
#include "runtime/kernels/mean.h"

namespace collc::cuda {

struct OpaqueContext {};

struct OpaqueStream {
  struct Wait {
    bool is_over() const { return static_cast<std::int32_t>(std::atomic_ref(*word).load() - value) >= 0; }

    std::uint32_t* word;
    std::uint32_t value;
  };

  std::deque<std::function<void()>> work;
  std::map<std::uint64_t, Wait> waits;  ///< by their positions among the work
  std::uint64_t finished = 0;
  int queries = 0;

  bool is_held_back() const {
    return std::ranges::any_of(waits, [](const auto& entry) { return !entry.second.is_over(); });
  }

  bool step() {
    if (const auto wait = waits.find(finished); wait != waits.end() && !wait->second.is_over()) return false;
    waits.erase(finished++);
    work.front()();
    work.pop_front();
    return true;
  }

  /// As far as it can go.
  void drain() {
    while (!work.empty() && step()) {
    }
  }
};

struct OpaqueEvent {
  OpaqueStream* stream = nullptr;
  std::uint64_t position = 0;
};

struct OpaqueFunction {
  KernelKind kind;
};

struct OpaqueModule {
  std::string ptx;
  OpaqueFunction function{};
};

namespace {

constexpr Result kInvalidValue = 1;
constexpr Result kNotInitialized = 3;
constexpr Result kInvalidContext = 201;
constexpr Result kNotFound = 500;
constexpr Result kMisalignedAddress = 716;
constexpr Result kNotPermitted = 800;
constexpr Result kNotSupported = 801;
constexpr int kQueriesForAStep = 3;

struct Allocation {
  std::size_t bytes;
  std::byte* backing;  ///< of device memory, a second mapping that can be touched
  int descriptor;      ///< -1 for pinned memory
  OpaqueContext* context;
  unsigned long long id;
};

struct State {
  std::recursive_mutex mutex;
  bool is_started = false;
  std::array<OpaqueContext, 2> gpus;
  OpaqueStream default_stream;
  std::deque<OpaqueStream> streams;
  std::deque<OpaqueModule> modules;
  std::map<const std::byte*, Allocation, std::greater<>> allocations;
  unsigned long long allocations_made = 0;
  std::size_t kernels = 0;
  std::size_t transfers = 0;
};

State& state() {
  static auto* state = new State;
  return *state;
}

thread_local std::vector<OpaqueContext*> context_stack;

[[gnu::destructor]] void report() {
  if (std::getenv("STAND_IN_REPORT") != nullptr && state().is_started)
    std::fprintf(stderr, "stand-in: %zu kernels, %zu transfers\n", state().kernels, state().transfers);
}

/// The allocation that holds all of those bytes, and their offset in it.
std::pair<const Allocation*, std::size_t> find(const void* address, std::size_t bytes) {
  const auto* first = static_cast<const std::byte*>(address);
  const auto found = state().allocations.lower_bound(first);
  if (found == state().allocations.end() || first + bytes > found->first + found->second.bytes) return {};
  return {&found->second, first - found->first};
}

/// Where the stand-in itself reaches them; null if the driver does not know them.
std::byte* backing_of(const void* address, std::size_t bytes) {
  const auto [allocation, offset] = find(address, bytes);
  return allocation != nullptr ? allocation->backing + offset : nullptr;
}

OpaqueStream& stream_of(StreamHandle stream) { return stream != nullptr ? *stream : state().default_stream; }

template <class Body>
Result in_context(std::string_view function, Body body) {
  const std::lock_guard lock(state().mutex);
  const char* failing = std::getenv("STAND_IN_FAILS");
  if (!state().is_started) return kNotInitialized;
  if (context_stack.empty()) return kInvalidContext;
  const bool waits_for_device = function.starts_with("cuMemAlloc") ||
                                function.starts_with("cuMemHostAlloc") || function.starts_with("cuMemFree") ||
                                function.starts_with("cuModuleLoad") || function.starts_with("cuIpcOpen");
  if (waits_for_device && (state().default_stream.is_held_back() ||
                           std::ranges::any_of(state().streams, &OpaqueStream::is_held_back)))
    return kNotPermitted;
  return failing != nullptr && function == failing ? kNotSupported : body();
}

Result map_device_memory(void** address, int descriptor, std::size_t bytes) {
  void* backing = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  *address = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (backing == MAP_FAILED || *address == MAP_FAILED) return kInvalidValue;
  state().allocations[static_cast<std::byte*>(*address)] = {
      bytes, static_cast<std::byte*>(backing), descriptor, context_stack.back(), ++state().allocations_made};
  return kSuccess;
}

Result free_memory(void* address) {
  const auto found = state().allocations.find(static_cast<std::byte*>(address));
  if (found == state().allocations.end()) return kInvalidValue;
  state().default_stream.drain();
  for (OpaqueStream& stream : state().streams) stream.drain();
  munmap(found->second.backing, found->second.bytes);
  if (found->second.descriptor >= 0) {
    munmap(address, found->second.bytes);
    close(found->second.descriptor);
  }
  state().allocations.erase(found);
  return kSuccess;
}

Result enqueue_copy(StridedCopy copy, StreamHandle stream) {
  if (copy.count == 0 || copy.dst_stride < copy.width || copy.src_stride < copy.width) return kInvalidValue;
  std::byte* dst = backing_of(copy.dst, (copy.count - 1) * copy.dst_stride + copy.width);
  const std::byte* src = backing_of(copy.src, (copy.count - 1) * copy.src_stride + copy.width);
  ++state().transfers;
  stream_of(stream).work.emplace_back([copy, dst, src] {
    for (std::size_t run = 0; run < copy.count; ++run) {
      std::memcpy((dst != nullptr ? dst : copy.dst) + run * copy.dst_stride,
                  (src != nullptr ? src : copy.src) + run * copy.src_stride, copy.width);
    }
  });
  if (dst == nullptr || src == nullptr)
    stream_of(stream).drain();  // pageable memory is copied before returning
  return kSuccess;
}

Result enqueue_kernel(KernelKind kind, void** parameters, StreamHandle stream) {
  using Operation = KernelKind::Operation;
  const auto value = [&](int index) { return *static_cast<std::uint64_t*>(parameters[index]); };
  const std::size_t unit_bytes = kind.vectors ? KernelKind::kVectorBytes : size_of(kind.type);
  const std::size_t bytes = value(4) * unit_bytes;
  std::array<std::byte*, 4> buffers{};
  for (int i = 0; i < 4; ++i) {
    if (value(i) == 0) continue;
    if (value(i) % unit_bytes != 0) return kMisalignedAddress;
    buffers[i] = backing_of(*static_cast<void**>(parameters[i]), bytes);
    if (buffers[i] == nullptr) return kInvalidValue;
  }
  ++state().kernels;
  stream_of(stream).work.emplace_back([kind, buffers, bytes, argument = static_cast<int>(value(5))] {
    if (kind.operation == Operation::finish_mean) return finish_mean(buffers[0], bytes, kind.type, argument);
    if (kind.operation == Operation::mean) {
      return mean_kernel(kind.type)(
          buffers[0], buffers[1], buffers[2], buffers[3], bytes,
          {static_cast<std::uint8_t>(argument), static_cast<std::uint8_t>(argument >> 8)});
    }
    const auto op =
        static_cast<ReduceOp>(static_cast<int>(kind.operation) - static_cast<int>(Operation::sum));
    (kind.operation == Operation::copy ? copy_kernel() : reduce_kernel(kind.type, op))(
        buffers[0], buffers[1], buffers[2], buffers[3], bytes);
  });
  return kSuccess;
}

struct Exported {
  pid_t process;
  int descriptor;
  std::size_t bytes;
  unsigned long long id;
};

}  // namespace

extern "C" {

Result cuInit(unsigned /*flags*/) {
  state().is_started = true;
  return kSuccess;
}

Result cuGetErrorString(Result /*error*/, const char** text) {
  *text = "refused by the stand-in";
  return kSuccess;
}

Result cuDeviceGetCount(int* count) {
  *count = static_cast<int>(state().gpus.size());
  return state().is_started ? kSuccess : kNotInitialized;
}

Result cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return ordinal >= 0 && ordinal < std::ssize(state().gpus) ? kSuccess : kInvalidValue;
}

Result cuDevicePrimaryCtxRetain(ContextHandle* context, int device) {
  *context = &state().gpus.at(device);
  return kSuccess;
}

Result cuCtxPushCurrent_v2(ContextHandle context) {
  context_stack.push_back(context);
  return kSuccess;
}

Result cuCtxPopCurrent_v2(ContextHandle* context) {
  if (context_stack.empty()) return kInvalidContext;
  *context = context_stack.back();
  context_stack.pop_back();
  return kSuccess;
}

Result cuPointerGetAttributes(unsigned count, PointerAttribute* attributes, void** values,
                              const void* address) {
  const std::lock_guard lock(state().mutex);
  if (!state().is_started) return kNotInitialized;
  const Allocation* allocation = find(address, 1).first;
  for (unsigned i = 0; i < count && allocation != nullptr; ++i) {
    if (attributes[i] == PointerAttribute::memory_type)
      *static_cast<MemoryType*>(values[i]) =
          allocation->descriptor >= 0 ? MemoryType::device : MemoryType::host;
    if (attributes[i] == PointerAttribute::context)
      *static_cast<ContextHandle*>(values[i]) = allocation->context;
    if (attributes[i] == PointerAttribute::buffer_id)
      *static_cast<unsigned long long*>(values[i]) = allocation->id;
  }
  return kSuccess;
}

Result cuMemAlloc_v2(void** address, std::size_t bytes) {
  return in_context(__func__, [&] {
    const int descriptor = memfd_create("device", MFD_CLOEXEC);
    if (descriptor < 0 || ftruncate(descriptor, static_cast<off_t>(bytes)) != 0) return kInvalidValue;
    return map_device_memory(address, descriptor, bytes);
  });
}

Result cuMemHostAlloc(void** address, std::size_t bytes, unsigned /*flags*/) {
  return in_context(__func__, [&] {
    *address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*address == MAP_FAILED) return kInvalidValue;
    auto* first = static_cast<std::byte*>(*address);
    state().allocations[first] = {bytes, first, -1, context_stack.back(), ++state().allocations_made};
    return kSuccess;
  });
}

Result cuMemFree_v2(void* address) {
  return in_context(__func__, [&] { return free_memory(address); });
}

Result cuMemFreeHost(void* address) {
  return in_context(__func__, [&] { return free_memory(address); });
}

Result cuIpcGetMemHandle(IpcHandle* handle, void* address) {
  return in_context(__func__, [&] {
    const auto [allocation, offset] = find(address, 1);
    if (allocation == nullptr || offset != 0) return kInvalidValue;
    const Exported exported{getpid(), allocation->descriptor, allocation->bytes, allocation->id};
    std::memcpy(handle->data(), &exported, sizeof(exported));
    return kSuccess;
  });
}

Result cuIpcOpenMemHandle_v2(void** address, IpcHandle handle, unsigned flags) {
  return in_context(__func__, [&] {
    Exported exported{};
    std::memcpy(&exported, handle.data(), sizeof(exported));
    if (flags != kIpcLazyEnablePeerAccess || exported.process == getpid()) return kInvalidValue;
    const std::string path =
        "/proc/" + std::to_string(exported.process) + "/fd/" + std::to_string(exported.descriptor);
    return map_device_memory(address, open(path.c_str(), O_RDWR | O_CLOEXEC), exported.bytes);
  });
}

Result cuStreamCreate(StreamHandle* stream, unsigned /*flags*/) {
  return in_context(__func__, [&] {
    *stream = &state().streams.emplace_back();
    return kSuccess;
  });
}

Result cuStreamCreateWithPriority(StreamHandle* stream, unsigned flags, int /*priority*/) {
  return cuStreamCreate(stream, flags);
}

Result cuStreamDestroy_v2(StreamHandle /*stream*/) { return kSuccess; }

Result cuStreamSynchronize(StreamHandle stream) {
  for (;; std::this_thread::yield()) {
    const Result result = in_context(__func__, [&] {
      stream_of(stream).drain();
      return stream_of(stream).work.empty() ? kSuccess : kNotReady;
    });
    if (result != kNotReady) return result;
  }
}

Result cuStreamWaitValue32_v2(StreamHandle stream, const void* address, std::uint32_t value, unsigned flags) {
  return in_context(__func__, [&] {
    auto* word = reinterpret_cast<std::uint32_t*>(backing_of(address, sizeof(value)));
    if (word == nullptr || flags != kWaitUntilAtLeast) return kInvalidValue;
    OpaqueStream& held = stream_of(stream);
    held.waits[held.finished + held.work.size()] = {word, value};
    held.work.emplace_back([] {});
    return kSuccess;
  });
}

Result cuEventCreate(EventHandle* event, unsigned /*flags*/) {
  return in_context(__func__, [&] {
    *event = new OpaqueEvent;
    return kSuccess;
  });
}

Result cuEventDestroy_v2(EventHandle event) {
  delete event;
  return kSuccess;
}

Result cuEventRecord(EventHandle event, StreamHandle stream) {
  return in_context(__func__, [&] {
    OpaqueStream& recorded = stream_of(stream);
    *event = {&recorded, recorded.finished + recorded.work.size()};
    return kSuccess;
  });
}

Result cuEventQuery(EventHandle event) {
  return in_context(__func__, [&] {
    OpaqueStream* stream = event->stream;
    if (stream == nullptr || stream->finished >= event->position) return kSuccess;
    if (++stream->queries % kQueriesForAStep == 0) stream->step();
    return kNotReady;
  });
}

Result cuMemcpyAsync(void* dst, const void* src, std::size_t bytes, StreamHandle stream) {
  return in_context(__func__, [&] {
    return enqueue_copy(
        {static_cast<std::byte*>(dst), bytes, static_cast<const std::byte*>(src), bytes, bytes}, stream);
  });
}

Result cuMemcpy2DAsync_v2(const Copy2D* copy, StreamHandle stream) {
  return in_context(__func__, [&] {
    return enqueue_copy(
        {static_cast<std::byte*>(const_cast<void*>(copy->dst.address)), copy->dst.pitch,
         static_cast<const std::byte*>(copy->src.address), copy->src.pitch, copy->width, copy->height},
        stream);
  });
}

Result cuMemsetD8Async(void* address, unsigned char value, std::size_t bytes, StreamHandle stream) {
  return in_context(__func__, [&] {
    std::byte* backing = backing_of(address, bytes);
    if (backing == nullptr) return kInvalidValue;
    stream_of(stream).work.emplace_back([=] { std::memset(backing, value, bytes); });
    return kSuccess;
  });
}

Result cuModuleLoadData(ModuleHandle* module, const void* image) {
  return in_context(__func__, [&] {
    *module = &state().modules.emplace_back(OpaqueModule{static_cast<const char*>(image)});
    return kSuccess;
  });
}

Result cuModuleGetFunction(FunctionHandle* function, ModuleHandle module, const char* name) {
  return in_context(__func__, [&] {
    for (const KernelKind kind : KernelKind::all()) {
      if (kind.name() != name || module->ptx.find(name) == std::string::npos) continue;
      module->function = {kind};
      *function = &module->function;
      return kSuccess;
    }
    return kNotFound;
  });
}

Result cuLaunchKernel(FunctionHandle function, unsigned grid_x, unsigned /*grid_y*/, unsigned /*grid_z*/,
                      unsigned /*block_x*/, unsigned /*block_y*/, unsigned /*block_z*/,
                      unsigned /*shared_bytes*/, StreamHandle stream, void** parameters, void** /*extra*/) {
  return in_context(__func__, [&] {
    return grid_x == 0 ? kInvalidValue : enqueue_kernel(function->kind, parameters, stream);
  });
}

}  // extern "C"

}  // namespace collc::cuda
