// A plain MPI program with many calls in flight. It times each case in turns on the world, and on a
// communicator that leaves the drop-in out. MPI's errors are fatal.
//
//   overlap_benchmark          for hosts that are far apart
//   overlap_benchmark hidden   how much of a long allreduce a computation hides
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <vector>

namespace {

int rank = 0;
int ranks = 0;

void require(bool is_right) {
  if (!is_right) MPI_Abort(MPI_COMM_WORLD, 1);
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Of the slowest rank. `neutral` keeps the ranks in step.
double seconds_of(MPI_Comm neutral, const auto& action) {
  MPI_Barrier(neutral);
  double seconds = -MPI_Wtime();
  action();
  seconds += MPI_Wtime();
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, neutral);
  return seconds;
}

void compare(const char* name, MPI_Comm theirs, void (*action)(MPI_Comm)) {
  constexpr int kPairs = 21;
  std::array<std::vector<double>, 2> seconds;
  std::vector<double> ratios;
  for (int pair = 0; pair < kPairs; ++pair) {
    for (const int side : {pair % 2, 1 - pair % 2})
      seconds[side].push_back(seconds_of(theirs, [&] { action(side == 0 ? MPI_COMM_WORLD : theirs); }));
    ratios.push_back(seconds[0].back() / seconds[1].back());
  }
  if (rank != 0) return;
  std::printf("| %s | %d | %.1f ms | %.1f ms | %.2f |\n", name, ranks, median(seconds[0]) * 1e3,
              median(seconds[1]) * 1e3, median(ratios));
}

void allreduces(MPI_Comm comm) {
  std::vector<int> values(100, 1);
  std::vector<MPI_Request> requests(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, comm, &requests[i]);
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  require(values.back() == ranks);
}

void reduces(MPI_Comm comm) {
  constexpr int kCalls = 64;
  const int one = 1;
  std::vector<int> sums(kCalls);
  std::vector<MPI_Request> requests(kCalls);
  for (int i = 0; i < kCalls; ++i)
    MPI_Ireduce(&one, &sums[i], 1, MPI_INT, MPI_SUM, i % ranks, comm, &requests[i]);
  MPI_Waitall(kCalls, requests.data(), MPI_STATUSES_IGNORE);
  require(rank >= kCalls || sums[rank] == ranks);
}

void broadcasts(MPI_Comm comm) {
  for (int i = 0; i < 2000; ++i) {
    int value = rank == 0 ? i : -1;
    MPI_Bcast(&value, 1, MPI_INT, 0, comm);
    require(value == i);
  }
}

/// The share of an allreduce's time that is gone when a computation of the same length runs beside it.
double hidden_share(MPI_Comm comm, MPI_Comm neutral) {
  std::vector<float> data(4 << 20);
  const auto allreduce_beside = [&](double computation) {
    std::ranges::fill(data, 1);
    const double seconds = seconds_of(neutral, [&] {
      const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(computation);
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Iallreduce(MPI_IN_PLACE, data.data(), static_cast<int>(data.size()), MPI_FLOAT, MPI_SUM, comm,
                     &request);
      while (std::chrono::steady_clock::now() < end) {
      }
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
    require(data.back() == static_cast<float>(ranks));
    return seconds;
  };
  const double alone = allreduce_beside(0);
  return 2 - allreduce_beside(alone) / alone;
}

void compare_hiding(MPI_Comm theirs) {
  constexpr int kPairs = 5;
  std::array<std::vector<double>, 2> shares;
  for (int pair = 0; pair < kPairs; ++pair) {
    for (const int side : {0, 1})
      shares[side].push_back(hidden_share(side == 0 ? MPI_COMM_WORLD : theirs, theirs));
  }
  if (rank == 0)
    std::printf("hidden: %.0f%% with collc, %.0f%% with MPI\n", 100 * median(shares[0]),
                100 * median(shares[1]));
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "ompi_comm_coll_preference", "^collc");
  MPI_Comm theirs = MPI_COMM_NULL;
  MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &theirs);
  MPI_Info_free(&info);
  if (argc > 1) {
    compare_hiding(theirs);
  } else {
    compare("100 of `MPI_Iallreduce` in flight", theirs, allreduces);
    compare("64 of `MPI_Ireduce` in flight, with turning roots", theirs, reduces);
    compare("2,000 of `MPI_Bcast`", theirs, broadcasts);
  }
  MPI_Comm_free(&theirs);
  return MPI_Finalize();
}
