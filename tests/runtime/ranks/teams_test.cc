// Many communicators in one process.
#include <filesystem>
#include <numeric>
#include <random>
#include <thread>

#include "collc/communicator.h"
#include "runtime/core/context.h"
#include "runtime/core/subteams.h"
#include "tests/runtime/ranks/world.h"

namespace collc::test {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;

class Teams : public ::testing::Test {
 protected:
  static std::vector<Communicator> duplicates(int count) {
    std::vector<Communicator> all;
    std::generate_n(std::back_inserter(all), count, [] { return Communicator(MPI_COMM_WORLD); });
    return all;
  }

  std::vector<int> own_order(std::size_t count) {
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, own_);
    return order;
  }

  Communicator world_{MPI_COMM_WORLD, {.timeout = std::chrono::seconds(60)}};
  int rank_ = world_.rank();
  int size_ = world_.size();
  std::mt19937 own_{static_cast<unsigned>(rank_)};
};

TEST_F(Teams, SplitOrdersByKeyAndOutlivesItsParent) {
  Communicator half = Communicator(MPI_COMM_WORLD).split(rank_ % 2, -rank_);
  std::vector<int> wanted;
  for (int rank = size_ - 1; rank >= 0; --rank) {
    if (rank % 2 == rank_ % 2) wanted.push_back(rank);
  }
  std::vector<int> members(half.size());
  half.allgather(std::span(&rank_, 1), members);
  EXPECT_EQ(members, wanted);
  EXPECT_EQ(members[half.rank()], rank_);
  Communicator alone = half.split(rank_);
  EXPECT_EQ(alone.size(), 1);
  alone.barrier();
  EXPECT_EQ(world_.split(7).rank(), rank_) << "equal keys keep the order";
}

TEST_F(Teams, NoRankLeavesABarrierBeforeAllHaveJoined) {
  Request barrier;
  if (rank_ != 0) {
    barrier = world_.start_barrier();
    for (int i = 0; i < 1000; ++i) EXPECT_FALSE(barrier.test());
  }
  MPI_Barrier(MPI_COMM_WORLD);
  rank_ == 0 ? world_.barrier() : barrier.wait();
}

TEST_F(Teams, CallsStartInAnyOrderAndAreAwaitedInAnother) {
  std::vector<Communicator> all = duplicates(24);
  const LoadedSchedule wide = all[0].compile(
      "algorithm allreduce(chunks = 5) { for c in 0..5 { channel c { reduce c along ring(world, last = 0); "
      "send c along ring(world, first = 0) } } }");
  for (const std::size_t count : {1, 300'007, 1000}) {
    std::vector<std::vector<int>> data(all.size());
    std::vector<Request> requests(all.size());
    for (const int i : own_order(all.size())) {
      data[i].assign(count, i % 3 == 1 && rank_ != i % size_ ? -1 : i);
      requests[i] = i == 0       ? all[i].start(wide, data[i], data[i])
                    : i % 3 == 1 ? all[i].start_broadcast(data[i], i % size_)
                                 : all[i].start_allreduce(data[i], data[i]);
    }
    for (const int i : own_order(all.size())) {
      requests[i].wait();
      EXPECT_EQ(std::ranges::count(data[i], i % 3 == 1 ? i : i * size_), count) << i;
    }
  }
}

TEST_F(Teams, StartingNeedsNoPeer) {
  // The others start only once rank 0 has, and meanwhile are in MPI.
  Communicator fresh(MPI_COMM_WORLD);
  std::vector<int> data(size_ * std::size_t{300'000}, 1);
  std::vector<int> more = data;
  if (rank_ != 0) MPI_Barrier(MPI_COMM_WORLD);
  const Request first = fresh.start_allreduce(data, data);
  Request second = fresh.start_alltoall(data, more);
  if (rank_ == 0) MPI_Barrier(MPI_COMM_WORLD);
  second.wait();
  EXPECT_EQ(std::ranges::count(more, size_), more.size());
}

TEST_F(Teams, CallsMoveWhileAnotherCommunicatorIsMade) {
  std::vector<int> data(1'000'000, 1);
  Request request = world_.start_allreduce(data, data);
  if (rank_ != 0) request.wait();
  const Communicator another(MPI_COMM_WORLD);
  request.wait();
  EXPECT_EQ(data.back(), size_);
}

TEST_F(Teams, ThreadsUseTheirOwn) {
  std::vector<Communicator> all = duplicates(4);
  std::vector<std::jthread> threads;
  threads.reserve(all.size());
  for (Communicator& communicator : all) {
    threads.emplace_back([this, &communicator, random = std::mt19937(own_())]() mutable {
      for (int i = 0; i < 150; ++i) {
        if (random() % 30 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
        std::vector<int> data(i % 10 == 0 ? 100'000 : 3, i);
        (i % 50 == 0 ? communicator = communicator.split(0) : communicator).allreduce(data, data);
        EXPECT_EQ(data.back(), i * size_);
      }
    });
  }
}

TEST_F(Teams, AFailureLeavesTheOthersWorking) {
  Communicator doomed(MPI_COMM_WORLD);
  std::vector<int> data(400'000, 1);
  std::vector<int> uneven(rank_ == 0 ? 300'000 : 400'000);
  Request other = world_.start_allreduce(data, data);
  EXPECT_THROW((doomed.allreduce(uneven, uneven), doomed.barrier()), MismatchError);
  other.wait();
  world_.allreduce(data, data);
  EXPECT_EQ(data.back(), size_ * size_);
}

TEST_F(Teams, ARankThatLeavesEarlyIsNamed) {
  std::optional<Communicator> brief(std::in_place, MPI_COMM_WORLD);
  if (rank_ == 0) {
    brief.reset();
  } else {
    EXPECT_THAT(error_of<MismatchError>([&] { brief->barrier(); }),
                HasSubstr("rank 0 has left after 0 calls"));
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST_F(Teams, AreDestroyedInAnyOrder) {
  std::vector<Communicator> all = duplicates(10);
  for (Communicator& each : all) each.barrier();
  for (const int i : own_order(all.size())) {
    const Communicator last_owner = std::move(all[i]);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  world_.barrier();
  EXPECT_THROW(all[0].barrier(), UsageError);
}

TEST_F(Teams, AThousandTakeLittleMemoryAndNoDescriptor) {
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  std::vector<int> data(size_ * std::size_t{20'000}, 1);
  std::vector<int> other = data;
  const auto use = [&](Communicator& communicator) {
    communicator.barrier();
    communicator.broadcast(data, 0);
    communicator.alltoall(data, other);
  };
  use(world_);
  Communicator(MPI_COMM_WORLD).barrier();
  const double memory_before = resident_mib();
  const auto descriptors_before = descriptors();
  std::vector<Communicator> all = duplicates(1000);
  for (Communicator& each : all) use(each);
  EXPECT_LE(descriptors(), descriptors_before);
  if (!kSanitized) {
    EXPECT_LT((resident_mib() - memory_before) * 1024 / 1000, 64) << "KiB each";
  }
}

using SharedPlans = World;

TEST_F(SharedPlans, ServeAllTeamsOfAShapeAndThousandsOfCounts) {
  const Team::Owner twin = split(team_, 0, 0);
  EXPECT_EQ(&twin->plans(), &team_.plans());
  const std::size_t before = team_.plans().size();
  const Context::Lock lock(team_.context());
  Dispatcher dispatcher(
      std::make_shared<PlanCache>(team_.membership().layout(), team_.membership().host_group()),
      team_.queues(), team_.membership());
  for (std::size_t count = 0; count < 2'500'000; count += 250)
    dispatcher.choose({CollectiveKind::allreduce, 0, Placement::in_place, {.count = count}});
  EXPECT_LE(dispatcher.plans().size(), 5);
  EXPECT_EQ(team_.plans().size(), before);
}

using Eviction = World;

TEST_F(Eviction, SparesThePlansOfCallsThatAreUnderWay) {
  // The test that starts this gives a rule to each of more sizes than there is room for plans.
  team_.use_schedules("many", ranks_);
  std::vector<std::vector<std::int8_t>> data;
  Task::Pointer last;
  if (rank() == 0) MPI_Barrier(MPI_COMM_WORLD);
  for (std::size_t call = 0; call < 4 * PlanCache::kMostPlans; ++call) {
    auto& values = data.emplace_back(1 + call % (PlanCache::kMostPlans + 20), 1);
    last = team_.start(CollectiveCall{CollectiveKind::allreduce,
                                      0,
                                      Placement::in_place,
                                      {values.data(), values.data(), values.size(), DataType::int8}});
  }
  if (rank() != 0) MPI_Barrier(MPI_COMM_WORLD);
  team_.wait(*last);
  EXPECT_EQ(team_.plans().size(), PlanCache::kMostPlans);
  EXPECT_THAT(data, Each(Each(size())));
}

}  // namespace
}  // namespace collc::test
