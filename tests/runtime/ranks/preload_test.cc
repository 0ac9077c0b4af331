// Plain MPI. Under the preload layer, MPI_x is ours and PMPI_x is MPI's own,
// and the two must agree to the byte.
#include <filesystem>
#include <random>
#include <thread>

#include "tests/runtime/ranks/world.h"
#include "tools/harness/mpi_call.h"

namespace collc::test {
namespace {

using Bytes = std::vector<unsigned char>;

int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

/// Small whole numbers, whose sums and products are exact.
template <class T>
void fill_as(Bytes& bytes, std::mt19937& random) {
  for (std::size_t i = 0; i + sizeof(T) <= bytes.size(); i += sizeof(T)) {
    const auto value = static_cast<T>(random() % 3 + 1);
    std::memcpy(&bytes[i], &value, sizeof(T));
  }
}

class Preload : public ::testing::Test {
 protected:
  /// One way to describe 4 ints.
  struct Quad {
    MPI_Datatype type;
    int count;
  };

  Preload() {
    const std::array<int, 4> backwards{3, 2, 1, 0};
    MPI_Type_contiguous(4, MPI_INT, &derived_[0]);
    MPI_Type_vector(2, 2, 3, MPI_INT, &derived_[1]);
    MPI_Type_create_indexed_block(4, 1, backwards.data(), MPI_INT, &derived_[2]);
    for (MPI_Datatype& type : derived_) MPI_Type_commit(&type);
  }
  ~Preload() override {
    for (MPI_Datatype& type : derived_) MPI_Type_free(&type);
  }

  Quad own_quad() { return own_() % 2 == 0 ? Quad{MPI_INT, 4} : Quad{derived_[own_() % derived_.size()], 1}; }

  /// Makes one call, drawn from `shared_`, both ways. Ours has its buffers on the device, if one is given.
  void compare_one(MPI_Comm comm, Device* device = nullptr) {
    const std::array<std::pair<MPI_Datatype, void (*)(Bytes&, std::mt19937&)>, 7> types{
        {{MPI_FLOAT, fill_as<float>},
         {MPI_DOUBLE, fill_as<double>},
         {MPI_INT, fill_as<int>},
         {MPI_UNSIGNED_LONG, fill_as<std::uint64_t>},
         {MPI_SIGNED_CHAR, fill_as<signed char>},
         {MPI_SHORT, fill_as<short>},
         {MPI_AINT, fill_as<long>}}};
    const std::array<MPI_Op, 4> ops{MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};
    const int ranks = size_of(comm);
    const auto kind = static_cast<CollectiveKind>(shared_() % 8);
    const auto typed = types[shared_() % types.size()];
    MPI_Datatype type = typed.first;
    MPI_Op op = ops[shared_() % ops.size()];
    const int count = static_cast<int>(shared_() % (shared_() % 10 == 0 ? 40'000 : 20));
    const int root = static_cast<int>(shared_() % ranks);
    const bool in_place = shared_() % 2 == 0 && (!has_root(kind) || rank_in(comm) == root);
    const Quad from = own_quad();
    const Quad to = own_quad();

    std::array<Bytes, 2> initial{Bytes(std::size_t{24} * count * ranks + 8),
                                 Bytes(std::size_t{24} * count * ranks + 8)};
    for (Bytes& bytes : initial) typed.second(bytes, own_);
    const auto call = [&](const cli::MpiFunctions& mpi, Device* device) {
      std::array<Bytes, 2> buffers = initial;
      std::array<std::shared_ptr<std::byte>, 2> copies;
      for (int i = 0; i < 2 && device != nullptr; ++i) {
        copies[i] = device->allocate(buffers[i].size());
        copy_bytes_between_kinds(copies[i].get(), buffers[i].data(), buffers[i].size());
      }
      void* in = device != nullptr ? static_cast<void*>(copies[0].get()) : buffers[0].data();
      void* out = device != nullptr ? static_cast<void*>(copies[1].get()) : buffers[1].data();
      const void* source = in_place ? MPI_IN_PLACE : in;
      const int sent = count * from.count;
      const int received = count * to.count;
      if (kind == CollectiveKind::allreduce) mpi.allreduce(source, out, count, type, op, comm);
      if (kind == CollectiveKind::reduce) mpi.reduce(source, out, count, type, op, root, comm);
      if (kind == CollectiveKind::reduce_scatter) mpi.reduce_scatter(source, out, count, type, op, comm);
      if (kind == CollectiveKind::broadcast) mpi.broadcast(out, received, to.type, root, comm);
      if (kind == CollectiveKind::allgather)
        mpi.allgather(source, sent, from.type, out, received, to.type, comm);
      if (kind == CollectiveKind::gather)
        mpi.gather(source, sent, from.type, out, received, to.type, root, comm);
      if (kind == CollectiveKind::scatter)
        mpi.scatter(in, sent, from.type, in_place ? MPI_IN_PLACE : out, received, to.type, root, comm);
      if (kind == CollectiveKind::alltoall)
        mpi.alltoall(source, sent, from.type, out, received, to.type, comm);
      for (int i = 0; i < 2 && device != nullptr; ++i)
        copy_bytes_between_kinds(buffers[i].data(), copies[i].get(), buffers[i].size());
      int item_bytes = 0;
      MPI_Type_size(type, &item_bytes);
      if (kind == CollectiveKind::reduce_scatter && in_place)
        buffers[1].resize(std::size_t{1} * count * item_bytes);  // the rest is undefined
      return buffers;
    };
    const std::array<Bytes, 2> ours = call(cli::kPlainMpi, device);
    ASSERT_TRUE(ours == call(cli::kProfilingMpi, nullptr))
        << name_of(kind) << ", count " << count << ", root " << root << ", in place " << in_place;
  }

  std::mt19937 shared_{7};
  std::mt19937 own_{static_cast<unsigned>(rank_in(MPI_COMM_WORLD))};
  std::array<MPI_Datatype, 3> derived_{};
};

TEST_F(Preload, AgreesWithMpi) {
  const int rank = rank_in(MPI_COMM_WORLD);
  std::array<MPI_Comm, 4> comms{MPI_COMM_WORLD};
  MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &comms[2]);
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? 1 : 0, rank, &comms[3]);
  for (int i = 0; i < 1200 && !HasFailure(); ++i) compare_one(comms[i % comms.size()]);
  for (int i = 1; i < 4; ++i)
    MPI_Comm_free(&comms[rank % 2 == 0 ? i : 4 - i]);  // ranks need not agree on the order
}

using PreloadOnDevice = Preload;

TEST_F(PreloadOnDevice, AgreesWithMpi) {
  Device& device = open_device(0);
  for (int i = 0; i < 600 && !HasFailure(); ++i)
    compare_one(i % 8 == 0 ? MPI_COMM_SELF : MPI_COMM_WORLD, own_() % 8 == 0 ? nullptr : &device);
}

TEST_F(Preload, ReducesTwoElementsInPlace) {
  std::array<int, 2> pair{1, rank_in(MPI_COMM_WORLD)};
  MPI_Allreduce(MPI_IN_PLACE, pair.data(), 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  const int ranks = size_of(MPI_COMM_WORLD);
  EXPECT_THAT(pair, ::testing::ElementsAre(ranks, ranks * (ranks - 1) / 2));
}

TEST_F(Preload, KeepsAPendingSendMoving) {
  // The last rank joins the barrier only once it has the message, which needs rank 0's MPI to make progress.
  const int rank = rank_in(MPI_COMM_WORLD);
  const int last = size_of(MPI_COMM_WORLD) - 1;
  std::vector<int> data(5 * 1'000'000, rank);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Isend(data.data(), 1'000'000, derived_[1], last, 0, MPI_COMM_WORLD, &request);
  if (rank == last) MPI_Recv(data.data(), 4'000'000, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(data[3'999'999], rank == last ? 0 : rank);
}

TEST_F(Preload, LeavesUserOperatorsAndIntercommunicatorsToMpi) {
  const int rank = rank_in(MPI_COMM_WORLD);
  MPI_Op first = MPI_OP_NULL;
  MPI_Op_create([](void* a, void* b, int* count, MPI_Datatype*) { std::memcpy(b, a, sizeof(int) * *count); },
                0, &first);
  int value = rank + 5;
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, first, MPI_COMM_WORLD);
  EXPECT_EQ(value, 5);
  MPI_Op_free(&first);

  std::array<MPI_Comm, 2> comms{};
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &comms[0]);
  MPI_Intercomm_create(comms[0], 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &comms[1]);
  const int parity = rank % 2;
  MPI_Allreduce(&parity, &value, 1, MPI_INT, MPI_MAX, comms[1]);
  EXPECT_EQ(value, 1 - parity);
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

TEST_F(Preload, ServesThreadsOnTheirOwnCommunicators) {
  std::array<MPI_Comm, 3> comms{};
  for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  std::vector<std::jthread> threads;
  threads.reserve(comms.size());
  for (MPI_Comm& comm : comms) {
    threads.emplace_back([&comm] {
      for (int i = 0; i < 200; ++i) {
        int sum = i;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
        EXPECT_EQ(sum, i * size_of(comm));
      }
      MPI_Comm_free(&comm);
    });
  }
}

TEST(PreloadLimits, ManyCommunicatorsAtOnce) {
  std::array<MPI_Comm, 200> comms{};
  for (MPI_Comm& comm : comms) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    int one = 1;
    MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, comm);
    EXPECT_EQ(one, size_of(comm));
  }
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

TEST(PreloadLeaks, NothingOverAThousandCommunicators) {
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
