// Buffers on a device: a GPU, or the stand-in for its driver.
#include <cmath>
#include <random>
#include <thread>

#include "collc/communicator.h"
#include "runtime/device/cuda/cuda_device.h"
#include "runtime/device/host_ranges.h"
#include "runtime/kernels/data_type.h"
#include "tests/runtime/ranks/world.h"

namespace collc::test {
namespace {

/// Large enough to stay on the devices, where ranks share a host.
constexpr std::size_t kLargeCount = 600'011;

class OnDevice : public World {
 protected:
  BufferMemory device_memory(std::size_t misalignment = 0) {
    return {[this, misalignment](std::size_t bytes) {
              const std::shared_ptr<std::byte> memory = device_.allocate(bytes + misalignment);
              return std::shared_ptr<std::byte>(memory, memory.get() + misalignment);
            },
            copy_bytes_between_kinds};
  }

  template <class T>
  std::shared_ptr<std::byte> upload(const std::vector<T>& values) {
    std::shared_ptr<std::byte> memory = device_.allocate(values.size() * sizeof(T));
    copy_bytes_between_kinds(memory.get(), values.data(), values.size() * sizeof(T));
    return memory;
  }

  template <class T>
  static std::vector<T> download(const std::shared_ptr<std::byte>& memory, std::size_t count) {
    std::vector<T> values(count);
    copy_bytes_between_kinds(values.data(), memory.get(), count * sizeof(T));
    return values;
  }

  Device& device_ = open_device(0);
};

TEST_F(OnDevice, EveryAlgorithmRuns) {
  for (const std::string& name : built_in_names()) {
    for (const Placement placement : kPlacements) {
      const Prepared prepared = prepare(name, placement, size() - 1);
      for (const std::size_t count :
           {std::size_t{0}, std::size_t{1}, std::size_t{7}, std::size_t{20'011}, kLargeCount})
        EXPECT_TRUE(runs_right(prepared, {.count = count}, device_memory()));
    }
  }
}

TEST_F(OnDevice, EveryTypeAndOperatorIsRight) {
  const Prepared prepared = prepare("allreduce/ring");
  for (const auto& [type, op] : all_reductions()) {
    const Call call{.count = reduces_on_device(type, op) || op <= ReduceOp::avg
                                 ? 4 * kLargeCount / size_of(type)
                                 : 20'011,
                    .type = type,
                    .op = op};
    EXPECT_TRUE(runs_right(prepared, call, device_memory())) << name_of(type) << " " << name_of(op);
  }
}

TEST_F(OnDevice, UnevenCallsRun) {
  for (const char* name : {"alltoall/direct", "alltoall/bruck", "allgather/ring", "reduce_scatter/ring",
                           "gather/binomial", "scatter/linear"})
    EXPECT_TRUE(runs_unevenly(name, device_memory()));
}

TEST_F(OnDevice, RanksMayDifferInTheirKindOfMemory) {
  for (const char* name : {"allreduce/ring", "broadcast/chain", "gather/linear", "alltoall/bruck"}) {
    for (int on_host = 0; on_host < size(); ++on_host) {
      for (const std::size_t count : {std::size_t{7}, kLargeCount}) {
        EXPECT_TRUE(runs_right(prepare(name), {.count = count},
                               rank() == on_host ? BufferMemory{} : device_memory()));
      }
    }
  }
}

TEST_F(OnDevice, ElementsNeedNoAlignment) {
  EXPECT_TRUE(
      runs_right(prepare("allreduce/ring"), {.count = kLargeCount}, device_memory(rank() == 0 ? 1 : 0)));
  EXPECT_TRUE(runs_right(prepare("allgather/ring"), {.count = 4 * kLargeCount, .type = DataType::int8},
                         device_memory(1)));
}

TEST_F(OnDevice, OneBufferMayBeOnTheHost) {
  Communicator world(MPI_COMM_WORLD);
  std::vector<int> values(kLargeCount, 1);
  const std::shared_ptr<std::byte> sums = upload(values);
  world.allreduce(values, {sums.get(), kLargeCount, DataType::int32});
  world.allreduce({sums.get(), kLargeCount, DataType::int32}, values);
  EXPECT_EQ(std::ranges::count(values, size() * size()), kLargeCount);
}

TEST_F(OnDevice, ACallFollowsTheCallersStream) {
  Communicator world(MPI_COMM_WORLD);
  const cuda::CurrentContext current(static_cast<cuda::CudaDevice&>(device_).context());
  cuda::StreamHandle own = nullptr;
  cuda::check(cuda::driver().cuStreamCreate(&own, cuda::kStreamNonBlocking), "create a stream");
  constexpr std::size_t kDelayBytes = 16 << 20;
  const std::shared_ptr<std::byte> delay = device_.allocate(kDelayBytes);
  const std::shared_ptr<std::byte> pinned = device_.allocate_pinned(kDelayBytes);
  for (cuda::StreamHandle stream : {cuda::StreamHandle{}, own}) {
    for (const std::size_t count : {std::size_t{7}, 4 * kLargeCount}) {
      const std::shared_ptr<std::byte> data = upload(std::vector<std::uint8_t>(count));
      for (int i = 0; i < 8; ++i)
        cuda::check(cuda::driver().cuMemcpyAsync(delay.get(), pinned.get(), kDelayBytes, stream), "copy");
      cuda::check(cuda::driver().cuMemsetD8Async(data.get(), 1, count, stream), "fill");
      world.set_cuda_stream(stream);
      world.allreduce({data.get(), count, DataType::uint8}, {data.get(), count, DataType::uint8});
      EXPECT_EQ(std::ranges::count(download<std::uint8_t>(data, count), size()), count);
    }
  }
  cuda::check(cuda::driver().cuStreamDestroy_v2(own), "destroy a stream");
}

/// Sums of bytes in a stream of the test's.
class InStreamOrder : public OnDevice {
 protected:
  struct Buffer {
    std::size_t count;
    std::shared_ptr<std::byte> on_device;
    std::shared_ptr<std::byte> pinned;
  };

  InStreamOrder() {
    cuda::check(cuda::driver().cuStreamCreate(&stream_, cuda::kStreamNonBlocking), "create a stream");
  }
  ~InStreamOrder() override { cuda::driver().cuStreamDestroy_v2(stream_); }

  Buffer make_buffer(std::size_t count) {
    return {count, device_.allocate(count), device_.allocate_pinned(count)};
  }
  void fill(const Buffer& buffer) const {
    cuda::check(cuda::driver().cuMemsetD8Async(buffer.on_device.get(), 1, buffer.count, stream_), "fill");
  }
  void sum(Communicator& ranks, const Buffer& buffer) const {
    const Output data{buffer.on_device.get(), buffer.count, DataType::uint8};
    ranks.set_cuda_stream(stream_);
    ranks.start_allreduce({data.data, data.count, data.type}, data).wait_in_stream(stream_);
  }
  void copy_out(const Buffer& buffer) const {
    cuda::check(
        cuda::driver().cuMemcpyAsync(buffer.pinned.get(), buffer.on_device.get(), buffer.count, stream_),
        "copy");
  }
  bool ends_with(const Buffer& buffer, int value) const {
    cuda::check(cuda::driver().cuStreamSynchronize(stream_), "finish");
    const std::span bytes(buffer.pinned.get(), buffer.count);
    return std::ranges::count(bytes, static_cast<std::byte>(value)) == std::ssize(bytes);
  }

  const cuda::CurrentContext current_{static_cast<cuda::CudaDevice&>(device_).context()};
  cuda::StreamHandle stream_ = nullptr;
};

TEST_F(InStreamOrder, TheHostRunsAheadOfRanksThatHaveNotCome) {
  Communicator world(MPI_COMM_WORLD);
  for (const std::size_t count : {std::size_t{7}, 4 * kLargeCount}) {
    const Buffer buffer = make_buffer(count);
    sum(world, buffer);
    // The others begin only once rank 0 is past both its calls.
    if (rank() != 0) MPI_Barrier(MPI_COMM_WORLD);
    fill(buffer);
    sum(world, buffer);
    sum(world, buffer);
    copy_out(buffer);
    if (rank() == 0) MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_TRUE(ends_with(buffer, size() * size())) << count;
  }
}

TEST_F(InStreamOrder, ACallThatNeedsMemoryLetsTheStreamsGoFirst) {
  const std::array buffers{make_buffer(7), make_buffer(16 * kLargeCount)};
  {
    Communicator world(MPI_COMM_WORLD);
    Communicator other = world.split(0);
    sum(world, buffers[0]);
    if (rank() != 0) std::this_thread::sleep_for(std::chrono::milliseconds(50));
    for (const Buffer& buffer : buffers) fill(buffer);
    sum(world, buffers[0]);
    sum(other, buffers[1]);
    sum(world, buffers[0]);
    for (const Buffer& buffer : buffers) copy_out(buffer);
  }
  EXPECT_TRUE(ends_with(buffers[0], size() * size()));
  EXPECT_TRUE(ends_with(buffers[1], size()));
}

TEST_F(InStreamOrder, AFailureFreesTheStreamAndShowsInTheNextCall) {
  Communicator world(MPI_COMM_WORLD);
  const Buffer buffer = make_buffer(7);
  sum(world, buffer);
  if (rank() != 1) {
    sum(world, buffer);
    fill(buffer);
    copy_out(buffer);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank() == 1) world.abort();
  EXPECT_TRUE(rank() == 1 || ends_with(buffer, 1));
  EXPECT_THROW(world.barrier(), AbortedError);
}

TEST_F(OnDevice, KernelsGiveTheBitsOfTheCpu) {
  constexpr std::size_t kBytes = (1 << 18) + 8;
  std::mt19937 random(1);
  const std::unique_ptr<Stream> stream = device_.make_stream();
  const auto same_or_both_nan = [](DataType type, const std::vector<std::byte>& a,
                                   const std::vector<std::byte>& b) {
    return visit_type(type, [&]<class T>(T x) {
      for (std::size_t i = 0; i < a.size(); i += sizeof(T)) {
        T y;
        std::memcpy(&x, &a[i], sizeof(T));
        std::memcpy(&y, &b[i], sizeof(T));
        if (std::memcmp(&a[i], &b[i], sizeof(T)) != 0 && (widen(x) == widen(x) || widen(y) == widen(y)))
          return false;
      }
      return true;
    });
  };
  std::array<std::vector<std::byte>, 2> inputs;
  for (std::vector<std::byte>& input : inputs) {
    // Zeros, sign bits and full bytes are common, and so are signed zeros, infinities, NaNs and subnormals.
    constexpr std::array<unsigned, 6> kCommon{0, 0, 0, 0x80, 0x7f, 0xff};
    std::generate_n(std::back_inserter(input), kBytes, [&] {
      return static_cast<std::byte>(random() % 2 == 0 ? random() : kCommon[random() % kCommon.size()]);
    });
  }
  const std::array on_device{upload(inputs[0]), upload(inputs[1]), upload(inputs[0]), upload(inputs[0])};
  for (const auto& [type, op] : all_reductions()) {
    if (!reduces_on_device(type, op)) continue;
    for (const Halvings halvings : {Halvings{1, 1}, Halvings{0, 3}}) {
      std::vector<std::byte> wanted(kBytes);
      op == ReduceOp::avg
          ? mean_kernel(type)(wanted.data(), nullptr, inputs[0].data(), inputs[1].data(), kBytes, halvings)
          : reduce_kernel(type, op)(wanted.data(), nullptr, inputs[0].data(), inputs[1].data(), kBytes);
      stream->reduce(on_device[2].get(), on_device[3].get(), on_device[0].get(), on_device[1].get(), kBytes,
                     type, op, halvings);
      stream->synchronize();
      EXPECT_TRUE(same_or_both_nan(type, download<std::byte>(on_device[3], kBytes), wanted))
          << name_of(type) << " " << name_of(op);
      if (op == ReduceOp::avg) {
        finish_mean(wanted.data(), kBytes, type, 5);
        stream->finish_mean(on_device[2].get(), kBytes, type, 5);
        stream->synchronize();
      }
      EXPECT_TRUE(same_or_both_nan(type, download<std::byte>(on_device[2], kBytes), wanted))
          << name_of(type) << " " << name_of(op);
    }
  }
}

TEST_F(OnDevice, CommonHostMemoryIsKnownWithoutTheDriver) {
  static int in_data = 0;
  int on_stack = 0;
  EXPECT_TRUE(is_surely_host_memory(&in_data));
  if (!kSanitized) {  // it has a heap and stacks of its own
    EXPECT_TRUE(is_surely_host_memory(&on_stack));
    EXPECT_TRUE(is_surely_host_memory(std::make_unique<int>().get()));
  }
  EXPECT_FALSE(is_surely_host_memory(device_.allocate(4).get()));
}

using StandInOnly = OnDevice;

TEST_F(StandInOnly, OneRanksBuffersMayBeOnTwoGpus) {
  Communicator world(MPI_COMM_WORLD);
  for (const std::size_t count : {std::size_t{1}, kLargeCount}) {
    const std::shared_ptr<std::byte> here = upload(std::vector<int>(count, 1));
    const std::shared_ptr<std::byte> there = open_device(rank() == 0 ? 1 : 0).allocate(count * sizeof(int));
    world.allreduce({here.get(), count, DataType::int32}, {there.get(), count, DataType::int32});
    EXPECT_TRUE(download<int>(there, count) == std::vector<int>(count, size()));
  }
}

TEST_F(StandInOnly, NoMemoryCanBeMadeWhileAStreamWaits) {
  std::unique_ptr<Gate> gate = device_.close_gate(nullptr);
  EXPECT_THROW(device_.allocate(1), RunError);
  gate.reset();
  EXPECT_NE(device_.allocate(1), nullptr);
}

TEST_F(StandInOnly, CopiesCompleteLate) {
  const std::shared_ptr<std::byte> source = upload(std::vector<char>{7});
  const std::shared_ptr<std::byte> pinned = device_.allocate_pinned(1);
  const std::unique_ptr<Stream> stream = device_.make_stream();
  stream->transfer({pinned.get(), 1, source.get(), 1, 1});
  EXPECT_FALSE(stream->is_idle());
  EXPECT_EQ(*pinned, std::byte{0});
  stream->synchronize();
  EXPECT_EQ(*pinned, std::byte{7});
}

}  // namespace
}  // namespace collc::test
