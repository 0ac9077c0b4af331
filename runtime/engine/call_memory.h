// Where the data of a call lies while the executor works on it. Kinds of memory differ only behind this.
#pragma once

#include "runtime/engine/call.h"
#include "runtime/engine/frame.h"
#include "runtime/engine/slicing.h"
#include "runtime/engine/zero_copy_sends.h"
#include "runtime/kernels/kernels.h"
#include "runtime/kernels/page_buffer.h"

namespace collc {

/// The kernels of kernels.h and mean.h for memory that the CPU cannot touch. They run later, in the order of
/// the calls.
class DeviceKernels {
 public:
  virtual ~DeviceKernels() = default;

  virtual void copy(std::byte* dst, std::byte* twin, const std::byte* src, std::size_t bytes) = 0;
  virtual void reduce(std::byte* dst, std::byte* twin, const std::byte* a, const std::byte* b,
                      std::size_t bytes, DataType type, ReduceOp op, Halvings for_avg) = 0;
  virtual void finish_mean(std::byte* data, std::size_t bytes, DataType type, int terms) = 0;
};

/// Slices open and close in order. Nothing blocks: false means try again.
class CallMemory {
 public:
  virtual ~CallMemory() = default;

  /// The plan and the slicing outlive the call. Null means that the CPU does the computing.
  virtual DeviceKernels* begin(const Plan& plan, const Slicing& slicing, const Call& call) = 0;
  /// Makes the slice's input available, and says where it is.
  virtual bool open_slice(std::int64_t slice, Frame& frame, ZeroCopySends& zero_copy_sends) = 0;
  /// The slice's output is complete.
  virtual void close_slice(std::int64_t /*slice*/) {}
  /// Whether all output is in the caller's buffer.
  virtual bool end() = 0;
};

/// Works in the caller's buffers. Only the staging chunks are elsewhere.
class DirectMemory : public CallMemory {
 public:
  bool open_slice(std::int64_t slice, Frame& frame, ZeroCopySends& zero_copy_sends) final;

 protected:
  /// Returns the bytes of workspace that `use_workspace` then needs.
  std::size_t lay_out(const Plan& plan, const Slicing& slicing, const Call& call);
  void use_workspace(std::byte* workspace) { staging_ = workspace; }

 private:
  const Plan* plan_ = nullptr;
  const Slicing* slicing_ = nullptr;
  std::byte* input_ = nullptr;  ///< written only in place, when it is the output too
  std::byte* output_ = nullptr;
  std::byte* staging_ = nullptr;
  std::size_t staging_bytes_ = 0;  ///< of one slice
};

/// It keeps its workspace from call to call.
class HostMemory final : public DirectMemory {
 public:
  DeviceKernels* begin(const Plan& plan, const Slicing& slicing, const Call& call) override;
  bool end() override { return true; }
  void discard() { workspace_.discard(); }

 private:
  PageBuffer workspace_;
};

}  // namespace collc
