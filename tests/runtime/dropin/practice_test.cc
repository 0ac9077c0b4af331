// What programs do that the standard forbids or leaves open, and that works on Open MPI.
#include <pthread.h>
#include <sys/resource.h>

#include <filesystem>
#include <numeric>
#include <thread>

#include "tests/runtime/dropin/ranks.h"
#include "tests/support/memory.h"

namespace collc::test {
namespace {

using Ints = std::vector<int>;

/// Adds the first half of the array, and takes the maximum of the second.
void combine_halves(void* earlier, void* later, int* count, MPI_Datatype*) {
  const auto* a = static_cast<const int*>(earlier);
  auto* b = static_cast<int*>(later);
  for (int i = 0; i < *count; ++i) b[i] = i < *count / 2 ? a[i] + b[i] : std::max(a[i], b[i]);
}

TEST(Practice, AnOperatorSeesAnArrayOfUpTo4MiBWhole) {
  const int ranks = size_of();
  for (const int commutes : {0, 1}) {
    MPI_Op op = MPI_OP_NULL;
    MPI_Op_create(combine_halves, commutes, &op);
    for (const int count : {2400, (1 << 20) / (2 * ranks) * 2 * ranks}) {
      const auto combined = [&](int terms) {
        Ints wanted(count, terms);
        std::fill_n(wanted.begin(), count / 2, terms * (terms + 1) / 2);
        return wanted;
      };
      const Ints mine(count, rank_in() + 1);
      Ints result(count);
      MPI_Allreduce(mine.data(), result.data(), count, MPI_INT, op, MPI_COMM_WORLD);
      EXPECT_TRUE(result == combined(ranks));
      MPI_Scan(mine.data(), result.data(), count, MPI_INT, op, MPI_COMM_WORLD);
      EXPECT_TRUE(result == combined(rank_in() + 1));
      MPI_Reduce(mine.data(), result.data(), count, MPI_INT, op, 1, MPI_COMM_WORLD);
      EXPECT_TRUE(rank_in() != 1 || result == combined(ranks));
      const int block = count / ranks;
      MPI_Reduce_scatter_block(mine.data(), result.data(), block, MPI_INT, op, MPI_COMM_WORLD);
      EXPECT_TRUE(std::equal(&result[0], &result[block], combined(ranks).begin() + rank_in() * block));
    }
    MPI_Op_free(&op);
  }
}

TEST(Practice, AnInputThatOverlapsTheOutputIsReadFirst) {
  const int rank = rank_in(), ranks = size_of();
  Datatypes types;
  for (const int count : {3, 100'000}) {
    for (const int step : {1, 2}) {
      MPI_Datatype type = types.make(MPI_Type_create_resized, MPI_INT, 0, step * sizeof(int));
      Ints counts(ranks, count), places(ranks), data((ranks * count + 1) * step);
      for (int peer = 0; peer < ranks; ++peer) places[peer] = peer * count;
      for (int i = 0; i < ranks * count; ++i) data[i * step] = rank * ranks * count + i;
      MPI_Alltoallv(&data[0], counts.data(), places.data(), type, &data[step], counts.data(), places.data(),
                    type, MPI_COMM_WORLD);
      int wrong = 0;
      for (int i = 0; i < ranks * count; ++i)
        wrong += data[(i + 1) * step] != i / count * ranks * count + rank * count + i % count ? 1 : 0;
      EXPECT_EQ(wrong, 0) << count << " ints, " << step << " apart";
    }
  }
}

TEST(Practice, RanksMayDifferInTheirPlacement) {
  const int rank = rank_in(), ranks = size_of();
  for (const int count : {1, 3000, 300'000}) {
    Ints mine(count * ranks), result(count * ranks);
    std::iota(mine.begin(), mine.end(), rank * count * ranks);
    const void* source = rank % 2 == 0 ? MPI_IN_PLACE : mine.data();
    result = mine;
    MPI_Alltoall(source, count, MPI_INT, result.data(), count, MPI_INT, MPI_COMM_WORLD);
    int wrong = 0;
    for (int i = 0; i < count * ranks; ++i)
      wrong += result[i] != i / count * ranks * count + rank * count + i % count ? 1 : 0;
    result = mine;
    MPI_Allreduce(source, result.data(), count * ranks, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < count * ranks; ++i)
      wrong += result[i] != ranks * i + count * ranks * ranks * (ranks - 1) / 2 ? 1 : 0;
    EXPECT_EQ(wrong, 0) << count;
  }
}

TEST(Practice, ARequestOutlivesItsTypeAndOperator) {
  MPI_Op op = MPI_OP_NULL;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op_create(combine_halves, 1, &op);
  MPI_Type_dup(MPI_INT, &type);
  const std::array<int, 2> mine{1, rank_in()};
  std::array<int, 2> result{};
  MPI_Request request = MPI_REQUEST_NULL;
  PERSISTENT(Allreduce)(mine.data(), result.data(), 2, type, op, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  MPI_Op_free(&op);
  MPI_Type_free(&type);
  // They would get the memory of the two that are gone.
  Datatypes types;
  types.make(MPI_Type_contiguous, 0, MPI_CHAR);
  MPI_Op_create([](void*, void*, int*, MPI_Datatype*) {}, 1, &op);
  for (int turn = 0; turn < 3; ++turn) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_THAT(std::exchange(result, {}), ::testing::ElementsAre(size_of(), size_of() - 1));
  }
  MPI_Request_free(&request);
  MPI_Op_free(&op);
}

TEST(Limits, AThreadWithASmallStackMakesTheFirstCalls) {
#ifdef OPEN_MPI
  constexpr std::size_t kEnoughForMpi = 32 << 10;
#else
  constexpr std::size_t kEnoughForMpi = 512 << 10;
#endif
  pthread_attr_t attributes{};
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, (kSanitized ? 8 : 1) * kEnoughForMpi), 0);
  const auto calls = [](void*) -> void* {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank_in() == 0 ? 1 : 0, 0, &comm);
    for (const int count : {1, 100'000}) {
      Ints data(count, 1);
      MPI_Allreduce(MPI_IN_PLACE, data.data(), count, MPI_INT, MPI_SUM, comm);
      MPI_Scan(MPI_IN_PLACE, data.data(), count, MPI_INT, MPI_SUM, comm);
      EXPECT_EQ(data.back(), size_of(comm) * (rank_in(comm) + 1));
    }
    MPI_Comm_free(&comm);
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, calls, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(Limits, AHugeElementTakesFewCopiesAndNoneIsKept) {
  constexpr int kInts = 16 << 20;
  Datatypes types;
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(
      [](void* earlier, void* later, int*, MPI_Datatype*) {
        for (const int i : {0, kInts - 1}) static_cast<int*>(later)[i] += static_cast<int*>(earlier)[i];
      },
      1, &op);
  const Ints mine(kInts, 1);
  Ints result(kInts, 0);
  const double before = resident_mib();
  for (int turn = 0; turn < 5; ++turn)
    MPI_Allreduce(mine.data(), result.data(), 1, types.make(MPI_Type_contiguous, kInts, MPI_INT), op,
                  MPI_COMM_WORLD);
  MPI_Op_free(&op);
  EXPECT_EQ(result.back(), size_of());
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  if (kSanitized) return;
  EXPECT_LT(usage.ru_maxrss / 1024.0 - before, 2 * 64 + 16);
  EXPECT_LT(resident_mib() - before, 16);
}

/// The test that starts it limits the address space, or the segments.
TEST(Exchange, OfLargeBlocksOnManyCommunicatorsAtOnce) {
  constexpr int kCommunicators = 12, kCount = 20'000;
  const int ranks = size_of();
  std::array<MPI_Comm, kCommunicators> comms{};
  std::array<MPI_Request, kCommunicators> requests{};
  for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  const Ints mine(kCount * ranks, rank_in());
  std::vector<Ints> all(kCommunicators, Ints(kCount * ranks));
  for (int i = 0; i < kCommunicators; ++i) {
    const int which = rank_in() % 2 == 0 ? i : kCommunicators - 1 - i;
    MPI_Ialltoall(mine.data(), kCount, MPI_INT, all[which].data(), kCount, MPI_INT, comms[which],
                  &requests[i]);
  }
  MPI_Waitall(kCommunicators, requests.data(), MPI_STATUSES_IGNORE);
  for (const Ints& each : all) {
    for (int peer = 0; peer < ranks; ++peer) EXPECT_EQ(std::ranges::count(each, peer), kCount);
  }
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

/// The test that starts it names the folder `mine`.
TEST(Schedules, OutliveAChangeOfDirectoryAndOfTheirFolder) {
  if (rank_in() == 0) std::filesystem::remove_all("mine");
  if (rank_in() == 1) std::filesystem::current_path("/");
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank_in() / 2, 0, &comm);
  EXPECT_EQ(sum_over(comm, 1), 2);
  EXPECT_EQ(sum_over(MPI_COMM_WORLD, 1), size_of());
  MPI_Comm_free(&comm);
}

TEST(Rounding, IsTheSameOnAllRanks) {
  const std::array terms{1e16, 1.0, -1e16};
  for (int turn = 0; turn < 3; ++turn) {
    std::array<double, 2> sums{terms[rank_in() % 3]};
    MPI_Allreduce(MPI_IN_PLACE, &sums[0], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    sums[1] = sums[0];
    MPI_Bcast(&sums[1], 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    EXPECT_EQ(sums[0], sums[1]);
    EXPECT_EQ(sum_over(MPI_COMM_WORLD, 1), size_of());
  }
}

}  // namespace
}  // namespace collc::test
