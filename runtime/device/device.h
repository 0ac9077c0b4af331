// A kind of memory that the CPU cannot touch, and the processor that can. Host memory is the null device.
// A failure throws RunError.
#pragma once

#include <array>
#include <memory>

#include "runtime/engine/call_memory.h"

namespace collc {

/// A copy of `count` runs of `width` bytes.
struct StridedCopy {
  std::byte* dst;
  std::size_t dst_stride;
  const std::byte* src;
  std::size_t src_stride;
  std::size_t width;
  std::size_t count = 1;
};

/// Work for a device, which it does in order and in its own time. One thread at a time may use it.
class Stream : public DeviceKernels {
 public:
  /// Counts the work given so far.
  using Position = std::uint64_t;

  /// Between the device and the host. Only with pinned memory does it return at once.
  virtual void transfer(const StridedCopy& copy) = 0;
  /// Compiles now what a call of this kind would compile when it runs.
  virtual void load_kernels(DataType type, ReduceOp op) = 0;

  virtual Position position() const = 0;
  /// A position that `has_reached` will not confuse with later work.
  virtual Position mark() = 0;
  /// Whether all work before `position` is done. For one that was not marked, it may also wait for later
  /// work.
  virtual bool has_reached(Position position) = 0;
  virtual void synchronize() = 0;

  bool is_idle() { return has_reached(position()); }
};

/// The work that one of the caller's streams had at some moment.
class Event {
 public:
  virtual ~Event() = default;

  virtual bool is_done() = 0;
};

/// While it lives, one of the caller's streams goes no further.
class Gate {
 public:
  virtual ~Gate() = default;
};

using IpcHandle = std::array<char, 64>;

/// Devices last as long as the process, and any thread may use one.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::shared_ptr<std::byte> allocate(std::size_t bytes) = 0;
  /// Host memory that the device reaches directly.
  virtual std::shared_ptr<std::byte> allocate_pinned(std::size_t bytes) = 0;
  /// It is ordered after no other stream.
  virtual std::unique_ptr<Stream> make_stream() = 0;
  /// Null is the device's default stream.
  virtual std::unique_ptr<Event> record_event(void* callers_stream) = 0;
  /// Behind the work that the stream has now. Null if the driver cannot, or too many are closed.
  virtual std::unique_ptr<Gate> close_gate(void* callers_stream) = 0;

  /// For another process of this host. The allocation must then never be freed.
  virtual IpcHandle export_memory(std::byte* allocation) = 0;
  virtual std::byte* import_memory(const IpcHandle& handle) = 0;
};

/// Whether devices have kernels for it. The CPU reduces the rest.
constexpr bool reduces_on_device(DataType type, ReduceOp op) {
  return type <= DataType::uint16 && (op <= ReduceOp::max || (op == ReduceOp::avg && !is_integer(type)));
}

/// Whether this machine has a driver. Asking loads it, but does not start it.
bool has_device_driver();
/// Null for host memory.
Device* device_of(const void* address);
/// Starts the driver. The devices are counted round, so any number will do. Throws UsageError if there is
/// none.
Device& open_device(int number);

/// Between any kinds of memory, after the work in their devices' default streams. It blocks.
void copy_between_kinds(const StridedCopy& copy);
void copy_bytes_between_kinds(void* dst, const void* src, std::size_t bytes);
/// With the CPU.
void copy_on_host(const StridedCopy& copy);

}  // namespace collc
