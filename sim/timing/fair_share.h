// Bytes flow through links like a fluid, at max-min fair rates:
// no flow can go faster without slowing a slower one.
//
// On a crowded network, one flow's start or stop can change every rate, and all flows start and stop at
// moments of their own. To be exact then costs the square of their number. So once that has cost too much,
// most changes give new rates only to the flows that they meet, and only now and then all rates are made
// exact again. No link is ever overloaded.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "compiler/topology/routes.h"
#include "sim/timing/event_queue.h"

namespace collc {

class FairShare {
 public:
  /// The work of a fifth of a second.
  static constexpr double kUsualBudget = 2e6;

  /// Rates are exact until resharing has visited `budget` routes, and for longer if that is cheap.
  FairShare(const std::vector<Routes::Link>& links, double budget);

  /// Of a link, for each byte that a flow carries.
  struct Use {
    int link;
    double weight;
  };

  /// Routes and loads go by the number of their bundle. A load stands for a whole call, which uses many links
  /// in fixed proportions, and goes no faster than `most_rate` however free they are.
  int bundle_for(const std::vector<int>& route);
  int add_load(std::span<const Use> uses, double most_rate);
  /// A flow carries one message at a time. Flows are numbered from 0.
  int add_flow(int bundle);
  double bottleneck(int flow) const { return bundles_[flows_[flow].bundle].bottleneck; }

  void start(int flow, double bytes, double now);
  /// After `take_finished`: the flow has nothing more to carry. It may `start` again instead, which changes
  /// no rate.
  void stop(int flow, double now);
  /// Call once all of this moment's starts and stops are in.
  void reshare(double now);

  /// kUnlimited if no flow is running.
  double next_finish();
  int take_finished();

 private:
  /// A count of bytes and a flow, or a share and a link; for the limit of a load, the complement of its
  /// bundle.
  using Entry = std::pair<double, int>;

  struct Flow {
    int bundle;
    bool running = false;
  };
  /// The flows with one route. They have one rate, so a new rate costs the same however many they are.
  struct Bundle {
    int first_hop;
    int hops;
    double bottleneck;
    bool is_load = false;
    int running = 0;
    bool unsettled = false;  ///< during `reshare`
    double rate = 0;         ///< of each flow
    double served = 0;       ///< the bytes that a flow would have carried by the time `since`
    double since = 0;
    double finish = kUnlimited;
    std::vector<Entry> ends{};  ///< a heap of what `served` will be when each message is through
  };
  struct Hop {
    int link;
    int bundle;
    float weight = 1;
    int position = 0;  ///< in the link's `hops`
  };
  struct Link {
    double bandwidth;
    double bucket;
    double saved = 0;  ///< in the bucket, which starts empty, as it is between calls in a row
    double idle_since = 0;
    std::vector<int> hops{};  ///< of the bundles that are running
    int flows = 0;
    double spare = bandwidth;     ///< what the flows with a settled rate leave
    int unsettled = 0;            ///< the other bundles, during `reshare`
    double unsettled_weight = 0;  ///< of their flows
    bool affected = false;

    double equal_share() const { return spare / unsettled_weight; }
  };

  std::span<Hop> hops_of(const Bundle& bundle) {
    return std::span(hops_).subspan(bundle.first_hop, bundle.hops);
  }
  double spend_savings(const Bundle& bundle, double bytes, double now);
  void join(Bundle& bundle);
  void affect(int link);
  void unsettle_flows_on(const Link& link);
  void reshare_exactly(double now);
  void reshare_nearby(double now);
  void fill_links(double now);
  void settle(Bundle& bundle, double rate, double now);
  void schedule(Bundle& bundle);
  void drop_stale_finishes();

  double budget_;  ///< how many more bundles exact resharing may visit
  bool is_exact_ = true;
  int unsettled_bundles_ = 0;
  std::vector<Link> links_;
  std::vector<Flow> flows_;
  std::vector<Bundle> bundles_;
  std::map<std::vector<int>, int> bundle_of_route_;
  std::vector<Hop> hops_;
  std::vector<int> affected_;
  std::vector<Entry> shares_;
  EventQueue<int> finishes_;  ///< of bundles. One whose time has changed since is skipped
};

}  // namespace collc
