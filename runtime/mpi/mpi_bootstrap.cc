#include "runtime/mpi/mpi_bootstrap.h"

#include <fmt/core.h>

#include <array>
#include <limits>
#include <numeric>
#include <thread>

#include "collc/error.h"
#include "compiler/support/clock.h"
#include "compiler/support/units.h"

namespace collc {

void check_mpi(int code, std::string_view action) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  if (PMPI_Error_string(code, text.data(), &length) != MPI_SUCCESS) length = 0;
  throw RunError(fmt::format("MPI could not {}: {}", action, std::string_view(text.data(), length)));
}

MpiBootstrap::MpiBootstrap(MPI_Comm communicator) : communicator_(communicator) {
  check_mpi(PMPI_Comm_rank(communicator, &rank_), "tell this rank");
  check_mpi(PMPI_Comm_size(communicator, &size_), "count the ranks");
}

void MpiBootstrap::wait(MPI_Request& request) const {
  constexpr double kYieldSeconds = 0.02;
  const double start = clock_seconds();
  for (int done = 0;;) {
    check_mpi(PMPI_Test(&request, &done, MPI_STATUS_IGNORE), "finish an exchange");
    if (done != 0) return;
    const double waited = clock_seconds() - start;
    if (timeout_ > 0 && waited > timeout_) {
      throw TimeoutError(fmt::format("timed out after {}: rank {} waits for the others to set up or report",
                                     format_time(waited), rank_));
    }
    waited < kYieldSeconds ? std::this_thread::yield()
                           : std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
}

std::vector<std::string> MpiBootstrap::allgather(std::string_view mine) { return collect(mine, true); }
std::vector<std::string> MpiBootstrap::gather(std::string_view mine) { return collect(mine, false); }

std::vector<std::string> MpiBootstrap::collect(std::string_view mine, bool everywhere) {
  struct Exchange {
    std::string mine;
    int length;
    std::vector<int> lengths;
    std::vector<int> starts;
    std::string all{};
  };
  auto exchange = std::make_unique<Exchange>(Exchange{std::string(mine), static_cast<int>(mine.size()),
                                                      std::vector<int>(size_), std::vector<int>(size_)});
  Exchange& x = *exchange;
  MPI_Request request = MPI_REQUEST_NULL;
  try {
    check_mpi(PMPI_Iallgather(&x.length, 1, MPI_INT, x.lengths.data(), 1, MPI_INT, communicator_, &request),
              "start an exchange");
    wait(request);
    const std::int64_t total = std::accumulate(x.lengths.begin(), x.lengths.end(), std::int64_t{0});
    if (total > std::numeric_limits<int>::max()) throw RunError("the ranks have more than 2 GiB to report");
    std::exclusive_scan(x.lengths.begin(), x.lengths.end(), x.starts.begin(), 0);
    if (everywhere || rank_ == 0) x.all.resize(total);
    check_mpi(everywhere ? PMPI_Iallgatherv(x.mine.data(), x.length, MPI_BYTE, x.all.data(), x.lengths.data(),
                                            x.starts.data(), MPI_BYTE, communicator_, &request)
                         : PMPI_Igatherv(x.mine.data(), x.length, MPI_BYTE, x.all.data(), x.lengths.data(),
                                         x.starts.data(), MPI_BYTE, 0, communicator_, &request),
              "start an exchange");
    wait(request);
  } catch (const TimeoutError&) {
    static_cast<void>(exchange.release());  // MPI cannot cancel a collective, so its buffers must live on
    throw;
  }
  std::vector<std::string> parts;
  for (int rank = 0; (everywhere || rank_ == 0) && rank < size_; ++rank)
    parts.push_back(x.all.substr(x.starts[rank], x.lengths[rank]));
  return parts;
}

void MpiBootstrap::keep_mpi_moving() const {
  int finalized = 0;  // a Communicator may outlive MPI
  check_mpi(PMPI_Finalized(&finalized), "tell whether it has ended");
  if (finalized != 0) return;
  int found = 0;
  check_mpi(PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, communicator_, &found, MPI_STATUS_IGNORE), "probe");
}

}  // namespace collc
