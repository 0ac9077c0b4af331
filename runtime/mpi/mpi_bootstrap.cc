#include "runtime/mpi/mpi_bootstrap.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <thread>

#include "collc/error.h"
#include "compiler/support/clock.h"
#include "compiler/support/units.h"
#include "runtime/core/context.h"

namespace collc {

void check_mpi(int code, std::string_view action) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  if (PMPI_Error_string(code, text.data(), &length) != MPI_SUCCESS) length = 0;
  throw RunError(fmt::format("MPI could not {}: {}", action, std::string_view(text.data(), length)));
}

void keep_mpi_moving() {
  int finalized = 0;  // a Communicator may outlive MPI
  check_mpi(PMPI_Finalized(&finalized), "tell whether it has ended");
  if (finalized != 0) return;
  // To ask about a request that never completes makes MPI work. A probe would not under MPICH.
  static const MPI_Request endless = [] {
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(
        PMPI_Grequest_start([](void*, MPI_Status*) { return MPI_SUCCESS; }, [](void*) { return MPI_SUCCESS; },
                            [](void*, int) { return MPI_SUCCESS; }, nullptr, &request),
        "start a request");
    return request;
  }();
  int is_done = 0;
  check_mpi(PMPI_Request_get_status(endless, &is_done, MPI_STATUS_IGNORE), "make progress");
}

// Open MPI leaves our component out for the hint, and the PMPI layer knows the name.
PlainMpiCommunicator::PlainMpiCommunicator(MPI_Comm ranks) {
  MPI_Info hints = MPI_INFO_NULL;
  check_mpi(PMPI_Info_create(&hints), "create hints");
  const std::unique_ptr<MPI_Info, decltype(&PMPI_Info_free)> owner(&hints, PMPI_Info_free);
  check_mpi(PMPI_Info_set(hints, "ompi_comm_coll_preference", "^collc"), "set a hint");
  check_mpi(PMPI_Comm_dup_with_info(ranks, hints, &communicator_), "duplicate a communicator");
  check_mpi(PMPI_Comm_set_name(communicator_, "^collc"), "name a communicator");
}

PlainMpiCommunicator::~PlainMpiCommunicator() {
  int finalized = 0;
  if (PMPI_Finalized(&finalized) == MPI_SUCCESS && finalized == 0)
    PMPI_Comm_free(&communicator_);  // a failure only leaks it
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
    Context::instance().poll();
    waited < kYieldSeconds ? std::this_thread::yield()
                           : std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
}

std::vector<std::string> MpiBootstrap::allgather(std::string_view mine) { return collect(mine, true); }
std::vector<std::string> MpiBootstrap::gather(std::string_view mine) { return collect(mine, false); }

/// The length and the first bytes go in one collective, which is all that most exchanges need.
struct MpiBootstrap::Exchange {
  std::string mine;
  std::size_t head_bytes;
  std::string own_head{};
  std::string heads{};
  std::vector<int> tail_lengths{};
  std::vector<int> tail_starts{};
  std::string tails{};

  std::string_view record(int rank) const {
    return std::string_view(heads).substr(rank * own_head.size(), own_head.size());
  }
  std::size_t length(int rank) const { return unpack<std::size_t>(record(rank)); }
};

void MpiBootstrap::collect_heads(Exchange& x) const {
  x.own_head = pack(x.mine.size()) + x.mine.substr(0, x.head_bytes);
  x.own_head.resize(sizeof(std::size_t) + x.head_bytes);
  x.heads.resize(size_ * x.own_head.size());
  const auto count = static_cast<int>(x.own_head.size());
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(PMPI_Iallgather(x.own_head.data(), count, MPI_BYTE, x.heads.data(), count, MPI_BYTE,
                            communicator_, &request),
            "start an exchange");
  wait(request);
}

void MpiBootstrap::collect_tails(Exchange& x, bool everywhere) const {
  std::size_t total = 0;
  for (int rank = 0; rank < size_; ++rank) {
    const std::size_t length = x.length(rank) - std::min(x.length(rank), x.head_bytes);
    x.tail_starts.push_back(static_cast<int>(total));
    x.tail_lengths.push_back(static_cast<int>(length));
    total += length;
  }
  if (total > std::numeric_limits<int>::max()) throw RunError("the ranks have more than 2 GiB to report");
  if (total == 0) return;
  if (everywhere || rank_ == 0) x.tails.resize(total);
  const int count = x.tail_lengths[rank_];
  const char* tail = x.mine.data() + x.mine.size() - count;
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(everywhere ? PMPI_Iallgatherv(tail, count, MPI_BYTE, x.tails.data(), x.tail_lengths.data(),
                                          x.tail_starts.data(), MPI_BYTE, communicator_, &request)
                       : PMPI_Igatherv(tail, count, MPI_BYTE, x.tails.data(), x.tail_lengths.data(),
                                       x.tail_starts.data(), MPI_BYTE, 0, communicator_, &request),
            "start an exchange");
  wait(request);
}

std::vector<std::string> MpiBootstrap::collect(std::string_view mine, bool everywhere) {
  constexpr int kAllHeadsBytes = 16 << 10;
  auto exchange = std::make_unique<Exchange>(
      Exchange{std::string(mine), static_cast<std::size_t>(std::clamp(kAllHeadsBytes / size_, 8, 320))});
  try {
    collect_heads(*exchange);
    collect_tails(*exchange, everywhere);
  } catch (const RunError&) {
    static_cast<void>(exchange.release());  // MPI cannot cancel a collective, so its buffers must live on
    throw;
  }
  const Exchange& x = *exchange;
  std::vector<std::string> parts;
  for (int rank = 0; (everywhere || rank_ == 0) && rank < size_; ++rank)
    parts.emplace_back(x.record(rank).substr(sizeof(std::size_t), x.length(rank)))
        .append(x.tails, x.tail_starts[rank], x.tail_lengths[rank]);
  return parts;
}

Team::Owner MpiBootstrap::connect(Consensus& ranks, TeamOptions options) {
  set_timeout(options.timeout);
  options.on_idle = [others = std::move(options.on_idle)] {
    keep_mpi_moving();
    if (others) others();
  };
  return Team::connect(ranks, std::move(options));
}

}  // namespace collc
