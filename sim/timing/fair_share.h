// Bytes flow through links like a fluid, at max-min fair rates:
// no flow can go faster without slowing a slower one.
#pragma once

#include <queue>
#include <span>
#include <vector>

#include "compiler/topology/routes.h"

namespace collc {

class FairShare {
 public:
  explicit FairShare(const std::vector<Routes::Link>& links);

  /// A flow has a fixed route, and carries one message at a time. Flows are numbered from 0.
  void add_flow(const std::vector<int>& route);
  double bottleneck(int flow) const;

  void start(int flow, double bytes, double now);
  /// After `take_finished`: the flow has nothing more to carry.
  /// It may `start` again instead, which is cheaper.
  void stop(int flow, double now);
  /// Call once all of this moment's starts and stops are in.
  void reshare(double now);

  /// kUnlimited if no flow is running.
  double next_finish();
  int take_finished();

  double bytes_through(int link) const { return links_[link].carried; }

 private:
  struct Flow {
    int first_hop;
    int hops;
    double bytes_left = 0;  ///< at the time `since`
    double since = 0;
    double rate = 0;
    double finish = kUnlimited;
    bool running = false;
    bool unsettled = false;  ///< during `reshare`
  };
  struct Hop {
    int link;
    int flow;
    int position = 0;  ///< in the link's `hops`
  };
  struct Link {
    double bandwidth;
    double bucket;
    double saved = 0;  ///< in the bucket, which starts empty, as it is between calls in a row
    double idle_since = 0;
    double carried = 0;
    std::vector<int> hops{};  ///< of the running flows
    double spare = 0;         ///< this and the rest: during `reshare`
    int unsettled = 0;
    bool affected = false;
  };
  /// A time and a flow, or a share and a link. Entries that have gone stale are skipped.
  using Entry = std::pair<double, int>;

  std::span<Hop> hops_of(int flow) {
    return std::span(hops_).subspan(flows_[flow].first_hop, flows_[flow].hops);
  }
  double spend_savings(int flow, double bytes, double now);
  void affect(int link);
  void spread_effects();
  void settle(int flow, double rate, double now);
  void schedule(int flow);

  std::vector<Link> links_;
  std::vector<Flow> flows_;
  std::vector<Hop> hops_;
  std::vector<int> affected_;
  std::vector<Entry> shares_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> finishes_;
};

}  // namespace collc
