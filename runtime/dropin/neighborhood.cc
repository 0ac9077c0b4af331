#include "runtime/dropin/neighborhood.h"

#include <map>

#include "runtime/mpi/mpi_bootstrap.h"

namespace collc::dropin {
namespace {

constexpr std::string_view kAction = "tell a rank's neighbours";

/// Several edges between two ranks match in their order.
std::vector<QueueId> numbered(const std::vector<int>& ranks) {
  std::map<int, int> seen;
  std::vector<QueueId> edges;
  edges.reserve(ranks.size());
  for (const int rank : ranks)
    edges.push_back(rank == MPI_PROC_NULL ? QueueId() : QueueId{rank, seen[rank]++});
  return edges;
}

Neighborhood of_grid(MPI_Comm comm, int rank) {
  int dimensions = 0;
  check_mpi(PMPI_Cartdim_get(comm, &dimensions), kAction);
  std::vector<int> ranks(std::size_t{2} * dimensions);
  for (std::size_t d = 0; d < ranks.size(); d += 2)
    check_mpi(PMPI_Cart_shift(comm, static_cast<int>(d / 2), 1, &ranks[d], &ranks[d + 1]), kAction);
  Neighborhood grid{rank, numbered(ranks), numbered(ranks)};
  // Where one rank is on both sides, what it sends downward still comes from above.
  for (std::size_t d = 0; d < ranks.size(); d += 2) {
    if (ranks[d] == ranks[d + 1]) std::swap(grid.sources[d], grid.sources[d + 1]);
  }
  return grid;
}

Neighborhood of_graph(MPI_Comm comm, int rank) {
  int degree = 0;
  check_mpi(PMPI_Graph_neighbors_count(comm, rank, &degree), kAction);
  std::vector<int> ranks(degree);
  if (degree > 0) check_mpi(PMPI_Graph_neighbors(comm, rank, degree, ranks.data()), kAction);
  return {rank, numbered(ranks), numbered(ranks)};
}

Neighborhood of_distributed_graph(MPI_Comm comm, int rank) {
  int in = 0;
  int out = 0;
  int is_weighted = 0;
  check_mpi(PMPI_Dist_graph_neighbors_count(comm, &in, &out, &is_weighted), kAction);
  // MPI refuses a null array, even for no entries.
  std::vector<int> sources(in + 1);
  std::vector<int> destinations(out + 1);
  std::vector<int> weights(std::max(in, out) + 1);
  check_mpi(PMPI_Dist_graph_neighbors(comm, in, sources.data(), weights.data(), out, destinations.data(),
                                      weights.data()),
            kAction);
  sources.pop_back();
  destinations.pop_back();
  return {rank, numbered(destinations), numbered(sources)};
}

}  // namespace

std::optional<Neighborhood> Neighborhood::of(MPI_Comm comm, int rank) {
  int topology = MPI_UNDEFINED;
  check_mpi(PMPI_Topo_test(comm, &topology), kAction);
  if (topology == MPI_CART) return of_grid(comm, rank);
  if (topology == MPI_GRAPH) return of_graph(comm, rank);
  return topology == MPI_DIST_GRAPH ? std::optional(of_distributed_graph(comm, rank)) : std::nullopt;
}

}  // namespace collc::dropin
