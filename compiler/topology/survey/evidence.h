// How well a division into racks explains some rounds of flows.
//
// A link's bandwidth is the most that it ever carried. A flow is explained if it passed a link that was full
// in its round. That asks only for sums, so it holds however unevenly TCP shares a link.
#pragma once

#include <span>

#include "compiler/topology/survey/shape.h"

namespace collc {

class Evidence {
 public:
  /// The rounds must outlive it.
  Evidence(int hosts, std::span<const FlowRound> rounds);

  int hosts() const { return static_cast<int>(bandwidths_.size()); }
  std::span<const FlowRound> rounds() const { return rounds_; }
  const std::vector<double>& host_bandwidths() const { return bandwidths_; }
  /// The share of the fuller of its two hosts' links that was in use.
  double use_of_hosts(std::size_t round, std::size_t flow) const { return uses_[round][flow]; }
  /// Whether it took much longer than its hosts' messages to their nearest peers.
  bool is_far(const Flow& flow) const {
    return is_much_longer(flow.latency, std::max(nearest_[flow.from], nearest_[flow.to]));
  }
  static bool is_much_longer(double latency, double than) { return latency > 1.5 * than + 200e-6; }
  const std::vector<double>& nearest_latencies() const { return nearest_; }

  /// A shape is judged by a rack for each host. A misfit of 0 leaves nothing unexplained.
  std::vector<std::vector<double>> uplink_loads(
      const std::vector<int>& rack_of) const;  ///< by rack, in all rounds
  double misfit(const std::vector<int>& rack_of) const;

 private:
  std::vector<double> uplink_bandwidths(const std::vector<int>& rack_of) const;

  std::span<const FlowRound> rounds_;
  std::vector<double> bandwidths_;
  std::vector<double> nearest_;
  std::vector<std::vector<double>> uses_;
};

}  // namespace collc
