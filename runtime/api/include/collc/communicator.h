// Collectives on verified schedules. docs/library.md is the manual.
#pragma once

#include <collc/bootstrap.h>
#include <collc/counts.h>
#include <collc/error.h>
#include <collc/operator.h>
#include <collc/types.h>

#if __has_include(<mpi.h>) && !defined(COLLC_NO_MPI)
#include <mpi.h>
#endif

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace collc {

class Task;

namespace detail {
class Group;
struct LoadedSchedule;
}  // namespace detail

inline constexpr int kAnyRank = -1;
inline constexpr int kAnyTag = -1;

/// What a receive has got.
struct Received {
  int source = kAnyRank;
  int tag = kAnyTag;
  std::size_t bytes = 0;
};

/// A call under way. Its buffers are not to be touched until it has finished. Destroying it waits for that;
/// but during an exception or `exit`, two seconds without progress fail the call instead.
class [[nodiscard]] Request {
 public:
  Request() = default;
  Request(Request&& other) noexcept = default;
  Request& operator=(Request&& other) noexcept;
  ~Request();

  /// The calls of all communicators advance together. Unless COLLC_PROGRESS is `thread`, they do so only
  /// inside `test`, `wait` and other calls.
  bool test();
  void wait();
  /// Puts a collective on CUDA memory in stream order: later work in this `cudaStream_t` waits for it, and
  /// the host does not. The request is then over. If the call fails, the stream goes on, and the next call
  /// throws. Where that cannot be done, as for the first call with such arguments, it is `wait`.
  void wait_in_stream(void* stream);
  /// For this call, in place of the communicator's. 0 is none.
  void set_timeout(std::chrono::duration<double> timeout);
  /// Once a receive has finished.
  const Received& received() const { return received_; }

 private:
  friend class detail::Group;

  void finish();

  std::shared_ptr<detail::Group> group_;
  std::shared_ptr<Task> task_;
  Received received_;
};

/// A schedule or `.coll` program that one communicator has verified and can run. Copies share it.
class LoadedSchedule {
 private:
  friend class detail::Group;

  std::shared_ptr<detail::LoadedSchedule> state_;
};

/// Memory from `Communicator::allocate`. Ranks free theirs only once none will use it in a call again.
template <class T>
class SharedBuffer {
 public:
  SharedBuffer() = default;

  T* data() const { return static_cast<T*>(memory_.get()); }
  std::size_t size() const { return count_; }
  T* begin() const { return data(); }
  T* end() const { return data() + count_; }
  T& operator[](std::size_t index) const { return data()[index]; }

 private:
  friend class Communicator;

  SharedBuffer(std::shared_ptr<void> memory, std::size_t count) : memory_(std::move(memory)), count_(count) {}

  std::shared_ptr<void> memory_;
  std::size_t count_ = 0;
};

/// What is left empty comes from the environment variable named.
struct CommunicatorOptions {
  /// COLLC_SCHEDULES: a directory with a tuning table, `.coll` programs or XML schedules.
  std::string schedules{};
  /// COLLC_TRANSPORT: auto, shm, tag, am or rma.
  std::string transport{};
  /// COLLC_TIMEOUT: a call that makes no progress for this long fails. 0, the default, is never.
  std::optional<std::chrono::duration<double>> timeout{};
};

/// Some ranks, connected through shared memory and UCX. All communicators of a process share those
/// connections, so a further one costs microseconds and kilobytes.
///
/// Everything but `rank`, `size`, sends, receives and destruction is collective: all ranks make the same
/// calls in the same order. Between different communicators, ranks may start calls in any order. One thread
/// at a time may use a communicator and its requests. After a failed run, every collective throws that error
/// again.
///
/// A call is in place if the smaller buffer is this rank's block of the larger, or the two are the same.
/// Ranks must agree on that, except with a root, uneven counts or `exscan`. Any other overlap is a
/// UsageError.
class Communicator {
 public:
#ifdef MPI_VERSION
  /// While a call waits it lets MPI make progress, so MPI's thread level applies to every call.
  explicit Communicator(MPI_Comm ranks, const CommunicatorOptions& options = {});
#endif
  explicit Communicator(Bootstrap& ranks, const CommunicatorOptions& options = {});
  explicit Communicator(Bootstrap&& ranks, const CommunicatorOptions& options = {})
      : Communicator(ranks, options) {}
  Communicator(Communicator&&) noexcept = default;
  Communicator& operator=(Communicator&&) noexcept = default;

  int rank() const;
  int size() const;

  /// A communicator of the ranks that pass the same colour, in order of their keys and then of their ranks
  /// here. It has this one's options, and may outlive it.
  Communicator split(int color, int key = 0);

  /// Every call of every rank, under way or later, throws AbortedError. This is not collective, waits for
  /// nothing, and any thread may call it at any time.
  void abort();
  /// A communicator of the ranks that go on, in their order here. They all call it, whether or not this one
  /// has failed, and agree although more are lost meanwhile. It leaves out the ranks that any of them has
  /// `excluded`, the error's `absent_rank`, those that are dead or have left, and those that do not come
  /// within the time-out. On such a rank it throws RunError.
  Communicator shrink(std::span<const int> excluded = {});
  /// The number by which errors name each rank: its launcher's, or else that in its first communicator.
  std::vector<int> world_ranks() const;

  /// A blocking collective is its `start_` form, followed by a wait.
  void allreduce(Input input, Output output, const Operator& op = ReduceOp::sum);
  void reduce(Input input, Output output, int root, const Operator& op = ReduceOp::sum);
  void broadcast(Output data, int root);
  void reduce_scatter(Input input, Output output, const Operator& op = ReduceOp::sum);
  void allgather(Input input, Output output);
  void gather(Input input, Output output, int root);
  void scatter(Input input, Output output, int root);
  void alltoall(Input input, Output output);
  void scan(Input input, Output output, const Operator& op = ReduceOp::sum);
  void exscan(Input input, Output output, const Operator& op = ReduceOp::sum);
  void barrier();
  void run(const LoadedSchedule& schedule, Input input, Output output, const Operator& op = ReduceOp::sum);

  void allgatherv(Input input, Output output, const Counts& received);
  void gatherv(Input input, Output output, const Counts& received, int root);
  void scatterv(Input input, const Counts& sent, Output output, int root);
  void alltoallv(Input input, const Counts& sent, Output output, const Counts& received);
  void reduce_scatterv(Input input, const Counts& sent, Output output, const Operator& op = ReduceOp::sum);

  /// Only the root's output matters in reduce and gather, and only its input in scatter. With a function of
  /// your own as the operator, the buffers may have any type whose bytes make whole elements of it.
  Request start_allreduce(Input input, Output output, const Operator& op = ReduceOp::sum);
  Request start_reduce(Input input, Output output, int root, const Operator& op = ReduceOp::sum);
  Request start_broadcast(Output data, int root);
  Request start_reduce_scatter(Input input, Output output, const Operator& op = ReduceOp::sum);
  Request start_allgather(Input input, Output output);
  Request start_gather(Input input, Output output, int root);
  Request start_scatter(Input input, Output output, int root);
  Request start_alltoall(Input input, Output output);
  /// Rank r gets the reduction over ranks 0 to r; in `exscan`, to r - 1, and rank 0's output does not matter.
  Request start_scan(Input input, Output output, const Operator& op = ReduceOp::sum);
  Request start_exscan(Input input, Output output, const Operator& op = ReduceOp::sum);
  Request start_barrier();
  Request start(const LoadedSchedule& schedule, Input input, Output output,
                const Operator& op = ReduceOp::sum);

  /// The uneven forms. What lies between the blocks of an output stays as it is. Only the root's counts
  /// matter in gatherv and scatterv. Two ranks that disagree on a block's count get a MismatchError.
  Request start_allgatherv(Input input, Output output, const Counts& received);
  Request start_gatherv(Input input, Output output, const Counts& received, int root);
  Request start_scatterv(Input input, const Counts& sent, Output output, int root);
  Request start_alltoallv(Input input, const Counts& sent, Output output, const Counts& received);
  Request start_reduce_scatterv(Input input, const Counts& sent, Output output,
                                const Operator& op = ReduceOp::sum);

  /// Sends and receives are not collective, and wait behind no collective. Messages from one rank match
  /// receives in the order in which both were started. A receive may have more room than its message needs,
  /// and take `kAnyRank` or `kAnyTag`. A send may wait for its receive, unless it goes to the rank itself. An
  /// error ends only that send or receive.
  void send(Input message, int receiver, int tag = 0);
  Received receive(Output room, int sender, int tag = 0);
  Request start_send(Input message, int receiver, int tag = 0);
  Request start_receive(Output room, int sender, int tag = 0);

  /// Calls on CUDA memory follow the work that this `cudaStream_t` has when they start. At first it is the
  /// default stream. This is not collective. Once a call has finished, any stream may use its buffers.
  void set_cuda_stream(void* stream);

  /// XML, a directory of rank files, a `.coll` file or a built-in algorithm, as the commands take them.
  LoadedSchedule load(std::string_view name, int root = 0);
  /// The text of a `.coll` program.
  LoadedSchedule compile(std::string_view source, int root = 0);

  /// Uninitialised memory that peers on this host read directly, which saves large calls a copy.
  template <class T>
  SharedBuffer<T> allocate(std::size_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    return {allocate_bytes(count, sizeof(T)), count};
  }

 private:
  friend class detail::Group;

  explicit Communicator(std::shared_ptr<detail::Group> group) : group_(std::move(group)) {}

  std::shared_ptr<void> allocate_bytes(std::size_t count, std::size_t item_bytes);

  std::shared_ptr<detail::Group> group_;
};

}  // namespace collc
