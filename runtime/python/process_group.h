// What PyTorch's back end asks of the runtime. The back end is compiled for the PyTorch at hand, and gets
// this from the runtime's module, so it may include only the headers that the package ships.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "collc/bootstrap.h"
#include "collc/types.h"

namespace collc::python {

struct Transfer {
  enum class Kind : std::uint8_t {
    allreduce,
    reduce,
    broadcast,
    reduce_scatter,
    allgather,
    gather,
    scatter,
    alltoall,
    barrier,
    send,
    receive
  };
  static constexpr int kAnyRank = -1;

  Kind kind;
  Input input{};
  Output output{};
  ReduceOp op = ReduceOp::sum;
  int peer = 0;  ///< or the root
  int tag = 0;
  double timeout = 0;      ///< its own, in seconds; 0 leaves the group's
  void* stream = nullptr;  ///< whose work a call on CUDA memory follows
  /// For an uneven call: the elements for each rank, and from each.
  std::vector<std::size_t> sent{};
  std::vector<std::size_t> received{};
};

/// Transfers under way. They advance whether or not anybody waits.
class Operation {
 public:
  /// It is called once, on any thread. `source` is the rank that a receive had its message from.
  using Completion = std::function<void(const std::exception_ptr& error, int source)>;

  virtual ~Operation() = default;

  /// Whether its completion has at least begun within that time, of which 0 is no limit.
  virtual bool wait(double seconds) = 0;
  /// Has a CUDA stream wait for it. False, with nothing done, if only the host can.
  virtual bool wait_in_stream(void* stream) = 0;
};

/// Any thread may use it.
class ProcessGroup {
 public:
  virtual ~ProcessGroup() = default;

  virtual void run(const Transfer& collective) = 0;
  /// Some collectives, or else one send or receive. Messages with the same peer and tag keep their order.
  virtual std::shared_ptr<Operation> start(std::span<const Transfer> transfers,
                                           Operation::Completion completion) = 0;
  virtual void set_timeout(double seconds) = 0;
  virtual std::vector<int> world_ranks() const = 0;

  /// All calls of all ranks fail.
  virtual void abort() = 0;
  /// Only these ranks need call it, and it sends nothing.
  virtual std::unique_ptr<ProcessGroup> subgroup(std::span<const int> ranks) = 0;
  /// All ranks that go on call it, and get the same, which includes `excluded`.
  virtual std::vector<int> agree_on_absent(std::span<const int> excluded) = 0;
};

struct RuntimeInterface {
  static constexpr const char* kCapsuleName = "collc.runtime_interface";

  /// Collective.
  std::unique_ptr<ProcessGroup> (*connect)(Bootstrap& ranks, double timeout);
  /// `writer` runs on a failure, on any thread, with the folder of the flight records, which may be empty. It
  /// must not throw, use collc, or wait for the GIL.
  void (*write_with_flight_records)(void (*writer)(const char* folder));
};

}  // namespace collc::python
