#include <deque>
#include <limits>
#include <vector>

#include "runtime/device/cuda/cuda_device.h"
#include "runtime/kernels/data_type.h"

namespace collc::cuda {
namespace {

using Operation = KernelKind::Operation;

constexpr unsigned kBlockThreads = 256;
/// Enough to fill any GPU many times over. Beyond it, threads loop.
constexpr std::size_t kMostBlocks = 1 << 16;

Operation operation_of(ReduceOp op) {
  return op == ReduceOp::prod  ? Operation::prod
         : op == ReduceOp::min ? Operation::min
         : op == ReduceOp::max ? Operation::max
         : op == ReduceOp::avg ? Operation::mean
                               : Operation::sum;
}

template <class... Pointers>
bool are_aligned(std::size_t alignment, Pointers... pointers) {
  return (reinterpret_cast<std::uintptr_t>(pointers) | ...) % alignment == 0;
}

class CudaStream final : public Stream {
 public:
  explicit CudaStream(CudaDevice& device) : device_(device), handle_(nullptr, driver().cuStreamDestroy_v2) {
    const CurrentContext current(device.context());
    StreamHandle stream = nullptr;
    // Streams of one priority may share a queue of the hardware's, and ours must pass a caller's that waits
    // for it.
    check(driver().cuStreamCreateWithPriority(&stream, kStreamNonBlocking, kUrgentPriority),
          "create a stream");
    handle_.reset(stream);
  }

  void transfer(const StridedCopy& copy) override {
    const CurrentContext current(device_.context());
    ++position_;
    constexpr std::size_t kLargestPitch = std::numeric_limits<int>::max();
    const bool is_packed = copy.dst_stride == copy.width && copy.src_stride == copy.width;
    if (copy.count > 1 && !is_packed && std::max(copy.dst_stride, copy.src_stride) <= kLargestPitch) {
      const Copy2D rows{{.address = copy.src, .pitch = copy.src_stride},
                        {.address = copy.dst, .pitch = copy.dst_stride},
                        copy.width,
                        copy.count};
      return check(driver().cuMemcpy2DAsync_v2(&rows, handle_.get()), "copy rows");
    }
    const std::size_t at_once = is_packed ? copy.count : 1;
    for (std::size_t run = 0; run < copy.count; run += at_once) {
      check(driver().cuMemcpyAsync(copy.dst + run * copy.dst_stride, copy.src + run * copy.src_stride,
                                   at_once * copy.width, handle_.get()),
            "copy");
    }
  }

  void copy(std::byte* dst, std::byte* twin, const std::byte* src, std::size_t bytes) override {
    const bool in_words =
        are_aligned(sizeof(std::uint32_t), dst, twin, src) && bytes % sizeof(std::uint32_t) == 0;
    run(Operation::copy, in_words ? DataType::uint32 : DataType::uint8, dst, twin, src, nullptr, bytes);
  }

  void reduce(std::byte* dst, std::byte* twin, const std::byte* a, const std::byte* b, std::size_t bytes,
              DataType type, ReduceOp op, Halvings for_avg) override {
    run(operation_of(op), type, dst, twin, a, b, bytes, KernelKind::argument_for(for_avg));
  }

  void finish_mean(std::byte* data, std::size_t bytes, DataType type, int terms) override {
    run(Operation::finish_mean, type, data, nullptr, data, nullptr, bytes, terms);
  }

  void load_kernels(DataType type, ReduceOp op) override {
    const CurrentContext current(device_.context());
    device_.kernel(reduces_on_device(type, op) ? KernelKind{operation_of(op), type, true}
                                               : KernelKind{.vectors = true});
  }

  Position position() const override { return position_; }

  Position mark() override {
    if (position_ == (marks_.empty() ? reached_ : marks_.back().first)) return position_;
    const CurrentContext current(device_.context());
    if (spare_events_.empty()) spare_events_.emplace_back(device_.context());
    spare_events_.back().record(handle_.get());
    marks_.emplace_back(position_, std::move(spare_events_.back()));
    spare_events_.pop_back();
    return position_;
  }

  bool has_reached(Position position) override {
    if (position <= reached_) return true;
    if (marks_.empty() || marks_.back().first < position) mark();
    while (reached_ < position && marks_.front().second.is_done()) pass_mark();
    return position <= reached_;
  }

  void synchronize() override {
    if (reached_ == position_) return;
    const CurrentContext current(device_.context());
    check(driver().cuStreamSynchronize(handle_.get()), "finish its work");
    while (!marks_.empty()) pass_mark();
    reached_ = position_;
  }

 private:
  void pass_mark() {
    reached_ = marks_.front().first;
    spare_events_.push_back(std::move(marks_.front().second));
    marks_.pop_front();
  }

  /// In vectors as far as alignment allows, and the rest in elements.
  void run(Operation operation, DataType type, std::byte* dst, std::byte* twin, const std::byte* a,
           const std::byte* b, std::size_t bytes, std::uint64_t argument = 0) {
    const CurrentContext current(device_.context());
    const auto launch = [&](bool vectors, std::size_t begin, std::size_t end) {
      if (begin == end) return;
      const auto shifted = [&](const std::byte* pointer) {
        return pointer == nullptr ? 0 : reinterpret_cast<std::uint64_t>(pointer + begin);
      };
      const std::size_t units = (end - begin) / (vectors ? KernelKind::kVectorBytes : size_of(type));
      std::array<std::uint64_t, 6> values{shifted(dst), shifted(twin), shifted(a),
                                          shifted(b),   units,         argument};
      std::array<void*, 6> parameters{&values[0], &values[1], &values[2], &values[3], &values[4], &values[5]};
      const auto blocks =
          static_cast<unsigned>(std::min((units + kBlockThreads - 1) / kBlockThreads, kMostBlocks));
      ++position_;
      check(driver().cuLaunchKernel(device_.kernel({operation, type, vectors}), blocks, 1, 1, kBlockThreads,
                                    1, 1, 0, handle_.get(), parameters.data(), nullptr),
            "launch a kernel");
    };
    const std::size_t in_vectors =
        are_aligned(KernelKind::kVectorBytes, dst, twin, a, b) ? bytes - bytes % KernelKind::kVectorBytes : 0;
    launch(true, 0, in_vectors);
    launch(false, in_vectors, bytes);
  }

  CudaDevice& device_;
  std::unique_ptr<OpaqueStream, Result (*)(StreamHandle)> handle_;
  Position position_ = 0;
  Position reached_ = 0;
  std::deque<std::pair<Position, CudaEvent>> marks_;
  std::vector<CudaEvent> spare_events_;
};

}  // namespace

std::unique_ptr<Stream> make_cuda_stream(CudaDevice& device) { return std::make_unique<CudaStream>(device); }

}  // namespace collc::cuda
