// Has `collrun serve` run collectives while this program computes.
// It needs no MPI. docs/offload.md is the manual.
#pragma once

#include <collc/error.h>
#include <collc/types.h>

#include <chrono>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace collc {

/// A request under way. Its buffers are not to be touched until it has finished.
/// Destroying it waits for that.
class [[nodiscard]] Ticket {
 public:
  Ticket() = default;
  Ticket(Ticket&&) noexcept = default;
  Ticket& operator=(Ticket&& other) noexcept;
  ~Ticket();

  /// Both throw RunError, with the server's reason, if the request failed.
  bool test();
  void wait();

 private:
  friend class OffloadClient;

  std::shared_future<void> outcome_;
};

struct OffloadOptions {
  std::string address;  ///< HOST:PORT: the host of this client's server rank, and the port of rank 0
  std::string token_file;
  int rank = 0;  ///< added to the port
  /// The server counts as lost if it says nothing for this long while requests are open. 0 is never.
  std::chrono::duration<double> timeout{60};
  /// The same on all clients of a job; it keeps jobs apart. By default, what the launcher calls the job.
  std::string job{};
};

/// A connection to one rank's server. A thread of its own moves the data, and any thread may submit.
class OffloadClient {
 public:
  explicit OffloadClient(const OffloadOptions& options);
  OffloadClient(OffloadClient&&) noexcept;
  OffloadClient& operator=(OffloadClient&&) noexcept;
  /// Waits for open requests.
  ~OffloadClient();

  /// The server's.
  int rank() const;
  int size() const;

  /// `collective` is "allreduce", "alltoall", "barrier", ... The n-th request of each rank's client is one
  /// collective. Buffers are as for a Communicator; broadcast takes the root's input and fills every rank's
  /// output.
  Ticket submit(std::string_view collective, Input input, Output output, ReduceOp op = ReduceOp::sum,
                int root = 0);
  /// "alltoallv", "allgatherv", "gatherv", "scatterv" or "reduce_scatterv". The lists have the elements of
  /// each rank's block, and the blocks follow each other. One that the collective or this rank lacks may be
  /// empty.
  Ticket submit(std::string_view collective, Input input, std::span<const std::size_t> sent, Output output,
                std::span<const std::size_t> received, ReduceOp op = ReduceOp::sum, int root = 0);

 private:
  class Connection;

  Connection& connection() const;

  std::unique_ptr<Connection> connection_;
};

}  // namespace collc
