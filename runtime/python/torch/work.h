#pragma once

#include <torch/csrc/utils/pybind.h>

#include <torch/csrc/distributed/c10d/Work.hpp>

#include "collc/error.h"
#include "runtime/python/torch/flight_recorder.h"
#include "runtime/python/torch/tensors.h"

namespace collc::python {

/// As PyTorch's own back ends would raise it.
inline std::exception_ptr translated(const std::exception_ptr& error) {
  try {
    try {
      std::rethrow_exception(error);
    } catch (const UsageError& ours) {
      TORCH_CHECK_VALUE(false, "collc: ", ours.what());
    } catch (const TimeoutError& ours) {
      C10_THROW_ERROR(DistBackendError, c10::str("collc ran into a timeout and gave up: ", ours.what()));
    } catch (const Error& ours) {
      C10_THROW_ERROR(DistBackendError, c10::str("collc: ", ours.what()));
    }
  } catch (const std::exception&) {
    return std::current_exception();
  }
}

/// What a signal handler has raised, such as KeyboardInterrupt, outranks the failure that it caused.
[[noreturn]] inline void raise(const std::exception_ptr& error) {
  if (const pybind11::gil_scoped_acquire gil; PyErr_Occurred() != nullptr)
    throw pybind11::error_already_set();
  std::rethrow_exception(translated(error));
}

/// The device's current `cudaStream_t`, unless this PyTorch is too old to tell.
template <class Stream = c10::Stream>
std::optional<void*> current_stream_of(const std::optional<at::Device>& device) {
  if constexpr (requires(Stream stream) { stream.native_handle(); }) {
    if (device) return Stream(c10::impl::VirtualGuardImpl(device->type()).getStream(*device)).native_handle();
  }
  return std::nullopt;
}

/// On a GPU it follows the stream that is current when it starts, and `wait` holds back the one that is
/// current then. It keeps its tensors until the call has ended, so the caching allocator cannot give their
/// memory out.
class TensorWork final : public c10d::Work {
 public:
  /// The profiler shows `title`, with the shapes of `inputs`.
  TensorWork(int rank, c10d::OpType type, const char* title, const std::vector<at::Tensor>& inputs,
             std::vector<at::Tensor> results)
      : Work(rank, type, title, inputs), results_(std::move(results)), future_(future_for(results_)) {}

  TensorTransfers& tensors() { return tensors_; }
  void record_as(FlightRecorder::Id id) { recorded_as_ = id; }

  void run(ProcessGroup& group) {
    if (current_stream_of(tensors_.device_for_stream_order())) {
      start(group);
      return void(wait(std::chrono::milliseconds(0)));
    }
    try {
      tensors_.synchronize();
      for (const Transfer& transfer : tensors_.transfers()) group.run(transfer);
    } catch (const std::exception&) {
      raise(std::current_exception());
    }
    complete(nullptr, rank_);
  }

  void start(ProcessGroup& group) {
    try {
      device_ = tensors_.device_for_stream_order();
      const std::optional<void*> stream = current_stream_of(device_);
      stream ? tensors_.follow_stream(*stream) : tensors_.synchronize();
      operation_ =
          group.start(tensors_.transfers(),
                      [self = c10::intrusive_ptr<TensorWork>::reclaim_copy(this)](
                          const std::exception_ptr& error, int source) { self->complete(error, source); });
    } catch (const std::exception&) {
      raise(std::current_exception());
    }
  }

  bool wait(std::chrono::milliseconds timeout) override {
    try {
      const std::optional<void*> stream = timeout.count() == 0 ? current_stream_of(device_) : std::nullopt;
      if (stream && operation_->wait_in_stream(*stream)) return true;
      if (operation_ && !operation_->wait(std::chrono::duration<double>(timeout).count()))
        throw TimeoutError(
            c10::str("the operation timed out after ", timeout.count(), " ms, and is still under way"));
      future_->waitAndThrow();
    } catch (const std::exception&) {
      raise(std::current_exception());
    }
    return true;
  }

  bool isCompleted() override { return future_->completed(); }
  int sourceRank() const override { return source_; }
  std::vector<at::Tensor> result() override { return results_; }
  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override { return future_; }

 private:
  static c10::intrusive_ptr<c10::ivalue::Future> future_for(const std::vector<at::Tensor>& results) {
    std::vector<c10::Device> devices;
    for (const at::Tensor& tensor : results) {
      if (!tensor.is_cpu()) devices.push_back(tensor.device());
    }
    return c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors(), devices);
  }

  void complete(std::exception_ptr error, int source) {
    source_ = source;
    try {
      if (!error) tensors_.copy_results();
    } catch (const std::exception&) {
      error = std::current_exception();
    }
    tensors_ = {};
    FlightRecorder::instance().retire(recorded_as_, !error);
    finish(error = error ? translated(error) : nullptr);
    error ? future_->setError(error) : future_->markCompleted(results_);
  }

  std::vector<at::Tensor> results_;
  c10::intrusive_ptr<c10::ivalue::Future> future_;
  TensorTransfers tensors_;
  std::optional<at::Device> device_;  ///< if it may be in stream order
  std::shared_ptr<Operation> operation_;
  FlightRecorder::Id recorded_as_ = FlightRecorder::kNoId;
  std::atomic<int> source_ = Transfer::kAnyRank;
};

}  // namespace collc::python
