#pragma once

#include <string>
#include <vector>

#include "compiler/schedule/grouping.h"
#include "compiler/topology/router.h"

namespace collc {

/// Where a rank runs in a network.
struct Seat {
  int host;
  int position;  ///< among the ranks of that host

  bool operator==(const Seat&) const = default;
};

/// A network laid out for a number of ranks: its one-way links, and the ways between ranks.
class Routes {
 public:
  struct Link {
    double bandwidth;
    double bucket;
  };
  /// Between two different ends: ranks, or switches that reduce.
  struct Connection {
    int from;
    int to;
    int index = 0;    ///< among those between the two
    double load = 0;  ///< in any unit
  };
  struct Route {
    std::vector<int> links;
    double latency = 0;
    double overhead = 0;
    bool leaves_domain = false;  ///< known only where ranks are GPUs
  };

  /// A job's ranks must all reach each other. A network that is only shown may be in several parts.
  enum class Purpose : std::uint8_t { job, overview };

  /// Throws UsageError if the network is too small, or for a job, in pieces.
  Routes(Network network, int ranks, Purpose purpose = Purpose::job);
  /// For ranks in just these seats. Those of a host fill its nodes in order, and share them if they must.
  Routes(Network network, const std::vector<Seat>& seats);
  Routes(const Routes&) = delete;
  Routes& operator=(const Routes&) = delete;

  const Network& network() const { return network_; }
  const Fabric& fabric() const { return fabric_; }
  int ranks() const { return static_cast<int>(node_of_.size()); }
  /// By rank.
  const std::vector<int>& nodes() const { return node_of_; }
  /// The ranks of each; empty where the model says nothing of hosts.
  Grouping hosts() const;
  /// By rank.
  std::vector<Seat> seats() const;

  /// The ends of connections are numbered like ranks, and switches come after those.
  int end_of_switch(int vertex) const { return ranks() + vertex - fabric_.nodes; }
  bool is_switch(int end) const { return end >= ranks(); }
  int vertex_of(int end) const { return is_switch(end) ? end - ranks() + fabric_.nodes : node_of_[end]; }
  /// As `find_domains` gives them. Empty unless ranks are GPUs.
  const std::vector<int>& domains() const { return domains_; }

  /// At the rates that ranks reach. The fabric's; then, if nodes have several ranks, each rank's two to and
  /// from shared memory.
  const std::vector<Link>& links() const { return links_; }
  std::string name_of(int link) const;

  /// For all connections of a schedule at once, since they share out the links. Any thread may call it.
  std::vector<Route> route(std::span<const Connection> connections) const;
  /// The bytes that must be under way to keep a long, fast route busy.
  double bandwidth_delay() const { return bandwidth_delay_; }

  /// The ranks that reach each other, in order of their first.
  Grouping parts() const;

 private:
  void add_links();
  bool are_of_one_domain(int vertex, int other) const;
  void require_connected() const;
  double find_bandwidth_delay() const;

  Network network_;
  Fabric fabric_;
  std::vector<int> node_of_;
  Router router_;
  std::vector<int> domains_;
  std::vector<Link> links_;
  double bandwidth_delay_ = 0;
};

}  // namespace collc
