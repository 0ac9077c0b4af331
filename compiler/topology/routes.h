#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/topology/network.h"

namespace collc {

/// A network laid out for a number of ranks: its one-way links, and the way from any rank to any other.
class Routes {
 public:
  struct Link {
    std::string name;
    double bandwidth;
    double bucket;
  };
  struct Route {
    std::vector<int> links;
    double latency = 0;
    double overhead = 0;
  };
  /// Consecutive ranks, all of whose traffic with the rest crosses links of this much bandwidth each way.
  struct Cut {
    int first_rank;
    int ranks;
    double bandwidth;
  };

  /// Throws UsageError if the network is too small, or in pieces.
  Routes(Network network, int ranks);
  Routes(const Routes&) = delete;
  Routes& operator=(const Routes&) = delete;
  ~Routes();

  const Network& network() const { return network_; }
  int ranks() const { return ranks_; }
  const std::vector<Link>& links() const { return links_; }
  /// Ways to divide all the ranks: one by one, by node, by leaf.
  const std::vector<std::vector<Cut>>& partitions() const { return partitions_; }
  Route route(int from, int to);

 private:
  class Graph;

  int node_of(int rank) const { return rank / network_.ranks_per_node; }
  int add_link(std::string name, double bandwidth);
  void join(int a, int b, double latency, double bandwidth);
  void lay_out(const Star& star);
  void lay_out(const FatTree& tree);
  void lay_out(const Torus& torus);
  void lay_out(const LinkList& list);
  void require_nodes(std::int64_t available) const;
  void add_partition(int ranks_each, const std::vector<double>& bandwidths);

  Network network_;
  int ranks_;
  int nodes_;
  std::vector<Link> links_;  ///< first each rank's two to shared memory, if nodes have several ranks
  int first_wire_ = 0;
  std::vector<std::string> vertex_names_;  ///< the nodes, then the switches
  std::vector<double> node_bandwidths_;
  std::unique_ptr<Graph> graph_;  ///< none for a star
  std::vector<std::vector<Cut>> partitions_;
};

}  // namespace collc
