// What programs may expect of an MPI, apart from results: progress, callbacks, threads and resources.
#include <filesystem>
#include <numeric>
#include <thread>

#include "tests/runtime/dropin/ranks.h"
#include "tests/support/memory.h"

namespace collc::test {
namespace {

void call_when_freed(MPI_Comm comm, MPI_Comm_delete_attr_function* callback) {
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &key, nullptr);
  MPI_Comm_set_attr(comm, key, nullptr);
  MPI_Comm_free_keyval(&key);
}

TEST(OneCall, SumsInPlace) { EXPECT_EQ(sum_over(MPI_COMM_WORLD, 1), size_of()); }

TEST(Guest, ServesTheCallbackOfACommunicatorThatIsFreed) {
  for (const bool set_first : {true, false}) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank_in() / 2, 0, &comm);
    if (!set_first) MPI_Barrier(comm);
    call_when_freed(comm, [](MPI_Comm freed, int, void*, void*) { return MPI_Barrier(freed); });
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    // It gets the same handle, and other ranks.
    MPI_Comm_split(MPI_COMM_WORLD, rank_in() % 2, 0, &comm);
    EXPECT_EQ(sum_over(comm, rank_in() % 2), rank_in() % 2 * size_of(comm));
    MPI_Comm_free(&comm);
  }
}

TEST(Guest, ServesACallbackWithinFinalize) {
  call_when_freed(MPI_COMM_SELF, [](MPI_Comm, int, void*, void*) {
    if (sum_over(MPI_COMM_WORLD, 1) != size_of()) std::abort();
    return MPI_SUCCESS;
  });
  EXPECT_EQ(sum_over(MPI_COMM_WORLD, 1), size_of());
}

TEST(Guest, KeepsALargeSendMovingPastAnUnreceivedMessage) {
  const int rank = rank_in();
  std::vector<int> large(1 << 20, rank);
  int small = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Isend(&small, 1, MPI_INT, 1, 1, MPI_COMM_WORLD, &request);
  if (rank == 0) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  if (rank == 0) MPI_Ssend(large.data(), 1 << 20, MPI_INT, 1, 2, MPI_COMM_WORLD);
  if (rank == 1) MPI_Irecv(large.data(), 1 << 20, MPI_INT, 0, 2, MPI_COMM_WORLD, &request);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(&small, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(large.back(), rank == 1 ? 0 : rank);
}

TEST(Guest, MakesAFirstCallWhileADuplicateIsUnderWay) {
  for (int turn = 0; turn < 6; ++turn) {
    std::array<MPI_Comm, 2> comms{};
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
    MPI_Comm_idup(comms[0], &comms[1], &request);
    for (int i = 0, done = 0; rank_in() == turn % 2 && i < 50 && done == 0; ++i) {
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    EXPECT_EQ(sum_over(comms[0], 1), size_of());
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQ(sum_over(comms[1], 1), size_of());
    for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
  }
}

TEST(Guest, AdvancesACallWhileTheProgramWaitsForAMessage) {
  std::vector<int> data(1 << 21, 1);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, data.data(), 1 << 21, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  if (rank_in() == 0) MPI_Recv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank_in() == 1) MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
  EXPECT_EQ(std::ranges::count(data, size_of()), 1 << 21);
}

TEST(Guest, StartsPersistentCallsAgainAndInAnyOrder) {
  std::array<int, 2> mine{}, sums{};
  std::array<MPI_Request, 2> requests{};
  for (const int i : {0, 1}) PERSISTENT(Allreduce)
  (&mine[i], &sums[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[i]);
  for (int turn = 0; turn < 5; ++turn) {
    mine = {turn, 100 + turn};
    for (const int i : {0, 1}) MPI_Start(&requests[(i + rank_in()) % 2]);
    for (MPI_Request& request : requests) MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_THAT(sums, ::testing::ElementsAre(turn * size_of(), (100 + turn) * size_of()));
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}

TEST(Guest, LeavesTheRestOfTheBufferAfterAReduceScatterInPlace) {
  constexpr int kCount = 100'000;
  std::vector<int> data(std::size_t{kCount} * size_of(), 1);
  MPI_Reduce_scatter_block(MPI_IN_PLACE, data.data(), kCount, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_EQ(std::count(data.begin(), data.begin() + kCount, size_of()), kCount);
  EXPECT_EQ(std::ranges::count(data, 1), kCount * (size_of() - 1));
}

TEST(Guest, GathersFromTheStartOfTheOutput) {
  constexpr int kCount = 100'000;
  std::vector<int> data(std::size_t{kCount} * size_of(), rank_in());
  MPI_Allgather(data.data(), kCount, MPI_INT, data.data(), kCount, MPI_INT, MPI_COMM_WORLD);
  for (int rank = 0; rank < size_of(); ++rank)
    EXPECT_EQ(std::count(&data[rank * kCount], &data[rank * kCount] + kCount, rank), kCount);
}

TEST(Guest, LeavesIntercommunicatorsToMpiAndTakesWhatIsMadeOfThem) {
  const int rank = rank_in(), ranks = size_of(), periodic = 1;
  std::array<MPI_Comm, 4> comms{};
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &comms[0]);
  MPI_Intercomm_create(comms[0], 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &comms[1]);
  std::array<int, 2> values{rank % 2};
  MPI_Allreduce(&values[0], &values[1], 1, MPI_INT, MPI_MAX, comms[1]);
  EXPECT_EQ(values[1], 1 - rank % 2);
  // Within these, Open MPI makes calls with datatypes of its own.
  int others = 0;
  MPI_Comm_remote_size(comms[1], &others);
  std::vector<int> gathered(2 * others, -1), counts(others, 1), places(others);
  for (int i = 0; i < others; ++i) places[i] = 2 * i;
  MPI_Allgatherv(&rank, 1, MPI_INT, gathered.data(), counts.data(), places.data(), MPI_INT, comms[1]);
  for (int i = 0; i < 2 * others; ++i) EXPECT_EQ(gathered[i], i % 2 == 0 ? i + 1 - rank % 2 : -1);
  MPI_Intercomm_merge(comms[1], rank % 2, &comms[3]);
  EXPECT_EQ(sum_over(comms[3], 1), ranks);
  MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &periodic, 0, &comms[2]);
  MPI_Neighbor_allgather(&rank, 1, MPI_INT, values.data(), 1, MPI_INT, comms[2]);
  EXPECT_THAT(values, ::testing::ElementsAre((rank + ranks - 1) % ranks, (rank + 1) % ranks));
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

TEST(Guest, LetsMpiReportBadArguments) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  int value = 0, error = 0;
  MPI_Error_class(MPI_Bcast(&value, 1, MPI_INT, size_of(), comm), &error);
  EXPECT_EQ(error, MPI_ERR_ROOT);
  float real = 0;
  MPI_Error_class(MPI_Allreduce(MPI_IN_PLACE, &real, 1, MPI_FLOAT, MPI_BAND, comm), &error);
  EXPECT_EQ(error, MPI_ERR_OP);
  MPI_Datatype uncommitted = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(1, MPI_INT, &uncommitted);
  MPI_Error_class(MPI_Bcast(&value, 1, uncommitted, 0, comm), &error);
  EXPECT_EQ(error, MPI_ERR_TYPE);
  MPI_Type_free(&uncommitted);
  EXPECT_EQ(sum_over(comm, 1), size_of());
  MPI_Comm_free(&comm);
}

TEST(Guest, ServesThreadsOnTheirOwnCommunicators) {
  std::array<MPI_Comm, 3> comms{};
  for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  std::vector<std::jthread> threads;
  threads.reserve(comms.size());
  for (MPI_Comm& comm : comms) {
    threads.emplace_back([&comm] {
      for (int i = 0; i < 200; ++i) EXPECT_EQ(sum_over(comm, i), i * size_of(comm));
      MPI_Comm_free(&comm);
    });
  }
}

#if MPI_VERSION >= 4
TEST(Guest, MatchesLargeCountsWithOrdinaryOnes) {
  const int rank = rank_in();
  std::vector<int> all(size_of()), counts(size_of(), 1), places(size_of());
  std::iota(places.rbegin(), places.rend(), 0);
  if (rank % 2 == 0) {
    MPI_Allgatherv(&rank, 1, MPI_INT, all.data(), counts.data(), places.data(), MPI_INT, MPI_COMM_WORLD);
  } else {
    MPI_Allgatherv_c(&rank, 1, MPI_INT, all.data(),
                     std::vector<MPI_Count>(counts.begin(), counts.end()).data(),
                     std::vector<MPI_Aint>(places.begin(), places.end()).data(), MPI_INT, MPI_COMM_WORLD);
  }
  EXPECT_EQ(all, places);
}
#endif

TEST(Resources, ManyCommunicatorsAtOnce) {
  std::array<MPI_Comm, 200> comms{};
  for (MPI_Comm& comm : comms) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    EXPECT_EQ(sum_over(comm, 1), size_of());
  }
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

TEST(Resources, NothingLeaksOverAThousandCommunicators) {
  const auto count_in = [](const char* directory) {
    return std::distance(std::filesystem::directory_iterator(directory), {});
  };
  const auto churn = [&](int times) {
    for (int i = 0; i < times; ++i) {
      MPI_Comm comm = MPI_COMM_NULL;
      MPI_Comm_dup(MPI_COMM_WORLD, &comm);
      MPI_Barrier(comm);
      MPI_Comm_free(&comm);
    }
    return std::tuple(resident_mib(), count_in("/proc/self/fd"), count_in("/proc/self/map_files"));
  };
  const auto [memory, descriptors, mappings] = churn(50);
  const auto [later_memory, later_descriptors, later_mappings] = churn(1000);
  EXPECT_EQ(later_descriptors, descriptors);
  EXPECT_LT(later_mappings - mappings, 4);
  if (!kSanitized) {
    EXPECT_LT(later_memory - memory, 16);
  }
}

}  // namespace
}  // namespace collc::test
