// Calls among neighbours, many calls in flight, and receivers with room to spare.
#include <numeric>

#include "tests/runtime/dropin/ranks.h"

namespace collc::test {
namespace {

using ::testing::Each;

/// An edge into this rank: its sender, and the position that it has among that one's destinations.
struct Edge {
  int source;
  int position;
};

int element(int rank, int block, int index) { return rank * 1'000'000 + block * 100'000 + index % 100'000; }

/// Every function, with blocks that lie apart where it allows that.
void expect_exchanges(MPI_Comm comm, int out_degree, const std::vector<Edge>& edges, int count) {
  const int stride = count + 2;
  const std::size_t blocks = std::max<std::size_t>(out_degree, edges.size()) + 1;
  const std::vector<int> counts(blocks, count);
  const std::vector<MPI_Datatype> types(blocks, MPI_INT);
  std::vector<int> places(blocks);
  std::vector<MPI_Aint> bytes(blocks);
  for (std::size_t block = 0; block < blocks; ++block) {
    places[block] = static_cast<int>(block) * stride;
    bytes[block] = static_cast<MPI_Aint>(places[block] * sizeof(int));
  }
  const auto expect = [&](int step, bool is_gathered, const auto& call) {
    std::vector<int> sent(blocks * stride);
    std::vector<int> received(blocks * stride, -1);
    std::vector<int> wanted = received;
    for (std::size_t block = 0; block < blocks; ++block) {
      for (int i = 0; i < count; ++i) {
        sent[block * step + i] = element(rank_in(comm), static_cast<int>(block), i);
        if (block < edges.size() && edges[block].source != MPI_PROC_NULL)
          wanted[block * step + i] = element(edges[block].source, is_gathered ? 0 : edges[block].position, i);
      }
    }
    call(sent.data(), received.data());
    EXPECT_TRUE(received == wanted) << "blocks of " << count << " in steps of " << step;
  };
  expect(count, true,
         [&](int* in, int* out) { MPI_Neighbor_allgather(in, count, MPI_INT, out, count, MPI_INT, comm); });
  expect(stride, true, [&](int* in, int* out) {
    MPI_Neighbor_allgatherv(in, count, MPI_INT, out, counts.data(), places.data(), MPI_INT, comm);
  });
  expect(count, false,
         [&](int* in, int* out) { MPI_Neighbor_alltoall(in, count, MPI_INT, out, count, MPI_INT, comm); });
  expect(stride, false, [&](int* in, int* out) {
    MPI_Neighbor_alltoallv(in, counts.data(), places.data(), MPI_INT, out, counts.data(), places.data(),
                           MPI_INT, comm);
  });
  expect(stride, false, [&](int* in, int* out) {
    MPI_Neighbor_alltoallw(in, counts.data(), bytes.data(), types.data(), out, counts.data(), bytes.data(),
                           types.data(), comm);
  });
  Datatypes made;
  MPI_Datatype padded = made.make(MPI_Type_create_resized, made.make(MPI_Type_contiguous, count, MPI_INT), 0,
                                  static_cast<MPI_Aint>(stride * sizeof(int)));
  expect(stride, false,
         [&](int* in, int* out) { MPI_Neighbor_alltoall(in, 1, padded, out, 1, padded, comm); });
#ifdef OPEN_MPI
  expect(count, false, [&](int* in, int* out) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ineighbor_alltoall(in, count, MPI_INT, out, count, MPI_INT, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  });
  expect(count, true, [&](int* in, int* out) {
    MPI_Request request = MPI_REQUEST_NULL;
    PERSISTENT(Neighbor_allgather)(in, count, MPI_INT, out, count, MPI_INT, comm, MPI_INFO_NULL, &request);
    for (int turn = 0; turn < 2; ++turn) {
      MPI_Start(&request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
  });
#endif
}

void expect_exchanges_and_free(MPI_Comm comm, int out_degree, const std::vector<Edge>& edges) {
  for (const int count : {0, 1, 3000, 90'000}) expect_exchanges(comm, out_degree, edges, count);
  MPI_Comm_free(&comm);
}

TEST(Neighbours, OnAGridWhoseSidesMayBeOneRankOrNone) {
  for (const std::array<int, 3> periodic : {std::array{1, 1, 1}, {0, 1, 0}}) {
    std::array lengths{0, 0, 1};
    MPI_Dims_create(size_of(), 3, lengths.data());
    MPI_Comm grid = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, 3, lengths.data(), periodic.data(), 0, &grid);
    std::vector<Edge> edges;
    for (int axis = 0, below = 0, above = 0; axis < 3; ++axis) {
      MPI_Cart_shift(grid, axis, 1, &below, &above);
      edges.insert(edges.end(), {{below, 2 * axis + 1}, {above, 2 * axis}});
    }
    expect_exchanges_and_free(grid, 6, edges);
  }
}

TEST(Neighbours, OnAGraphWithLoopsAndDoubleEdges) {
  // Rank 0 sends to each rank twice, and so to itself. The others send nothing.
  const int rank = rank_in();
  std::vector<int> destinations(std::size_t{2} * size_of());
  for (int i = 0; i < std::ssize(destinations); ++i) destinations[i] = i % size_of();
  const int out_degree = rank == 0 ? 2 * size_of() : 0;
  const std::array sources{0, 0};
  MPI_Comm graph = MPI_COMM_NULL;
  const std::vector weights(destinations.size(), 1);
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, sources.data(), weights.data(), out_degree,
                                 destinations.data(), weights.data(), MPI_INFO_NULL, 0, &graph);
  expect_exchanges_and_free(graph, out_degree, {{0, rank}, {0, size_of() + rank}});
}

TEST(Roomy, AReceiverMayOfferMoreThanIsSent) {
  const int rank = rank_in();
  const int ranks = size_of();
  std::vector<int> data(8, rank == 0 ? 7 : -1);
  MPI_Bcast(data.data(), rank == 0 ? 2 : 8, MPI_INT, 0, MPI_COMM_WORLD);
  EXPECT_EQ(std::ranges::count(data, 7), rank == 0 ? 8 : 2);

  std::vector<int> all(std::size_t{3} * ranks, -1);
  MPI_Gather(&rank, 1, MPI_INT, all.data(), 3, MPI_INT, 0, MPI_COMM_WORLD);
  for (int i = 0; rank == 0 && i < 3 * ranks; ++i) EXPECT_EQ(all[i], i % 3 == 0 ? i / 3 : -1);

  std::iota(all.begin(), all.end(), 0);
  std::ranges::fill(data, -1);
  MPI_Scatter(all.data(), 2, MPI_INT, data.data(), 8, MPI_INT, 0, MPI_COMM_WORLD);
  EXPECT_THAT(data, ::testing::ElementsAre(2 * rank, 2 * rank + 1, -1, -1, -1, -1, -1, -1));
}

TEST(InFlight, ManyCallsWithTurningRootsFinishInAnyOrder) {
  constexpr int kCalls = 600;
  const std::vector<int> ones(kCalls, 1);
  std::vector<int> sums(kCalls, size_of());
  std::vector<MPI_Request> requests(kCalls);
  for (int i = 0; i < kCalls; ++i) {
    if (i % size_of() == rank_in()) sums[i] = 0;
    MPI_Ireduce(&ones[i], &sums[i], 1, MPI_INT, MPI_SUM, i % size_of(), MPI_COMM_WORLD, &requests[i]);
  }
  EXPECT_EQ(sum_over(MPI_COMM_WORLD, 1), size_of());
  for (int i = kCalls - 1; i >= 0; --i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  EXPECT_THAT(sums, Each(size_of()));
}

}  // namespace
}  // namespace collc::test
