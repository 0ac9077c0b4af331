#include "sim/timing/fair_share.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace collc {
namespace {

/// Stands in for an unlimited link, and keeps the arithmetic finite.
constexpr double kFastest = 1e24;

}  // namespace

FairShare::FairShare(const std::vector<Routes::Link>& links) {
  for (const Routes::Link& link : links) links_.push_back({std::min(link.bandwidth, kFastest), link.bucket});
}

void FairShare::add_flow(const std::vector<int>& route) {
  flows_.push_back({static_cast<int>(hops_.size()), static_cast<int>(route.size())});
  for (const int link : route) hops_.push_back({link, static_cast<int>(flows_.size()) - 1});
}

double FairShare::bottleneck(int flow) const {
  double narrowest = kFastest;
  for (int i = 0; i < flows_[flow].hops; ++i)
    narrowest = std::min(narrowest, links_[hops_[flows_[flow].first_hop + i].link].bandwidth);
  return narrowest;
}

/// Returns the bytes that all of the flow's links let through at once.
double FairShare::spend_savings(int flow, double bytes, double now) {
  for (const Hop& hop : hops_of(flow)) {
    Link& link = links_[hop.link];
    if (link.hops.empty())
      link.saved = std::min(link.bucket, link.saved + (now - link.idle_since) * link.bandwidth);
    bytes = std::min(bytes, link.saved);
  }
  for (const Hop& hop : hops_of(flow)) links_[hop.link].saved -= bytes;
  return bytes;
}

void FairShare::start(int flow, double bytes, double now) {
  Flow& started = flows_[flow];
  started.bytes_left = bytes - spend_savings(flow, bytes, now);
  started.since = now;
  bool alone = true;
  for (Hop& hop : hops_of(flow)) {
    Link& link = links_[hop.link];
    link.carried += bytes;
    if (started.running) continue;
    hop.position = static_cast<int>(link.hops.size());
    link.hops.push_back(static_cast<int>(&hop - hops_.data()));
    alone &= link.hops.size() == 1;
  }
  if (!std::exchange(started.running, true)) started.rate = alone ? bottleneck(flow) : 0;
  if (alone) return schedule(flow);
  for (const Hop& hop : hops_of(flow)) affect(hop.link);
}

void FairShare::stop(int flow, double now) {
  flows_[flow].running = false;
  for (const Hop& hop : hops_of(flow)) {
    std::vector<int>& others = links_[hop.link].hops;
    hops_[others.back()].position = hop.position;
    others[hop.position] = others.back();
    others.pop_back();
    links_[hop.link].idle_since = now;
    if (!others.empty()) affect(hop.link);
  }
}

void FairShare::affect(int link) {
  if (!std::exchange(links_[link].affected, true)) affected_.push_back(link);
}

/// A change on one link reaches the flows on it, their other links, and so on.
void FairShare::spread_effects() {
  for (std::size_t next = 0; next < affected_.size();) {  // the list grows as we go
    const int number = affected_[next++];
    Link& link = links_[number];
    link.spare = link.bandwidth;
    link.unsettled = static_cast<int>(link.hops.size());
    if (link.unsettled > 0) shares_.emplace_back(link.spare / link.unsettled, number);
    for (const int index : link.hops) {
      if (std::exchange(flows_[hops_[index].flow].unsettled, true)) continue;
      for (const Hop& hop : hops_of(hops_[index].flow)) affect(hop.link);
    }
  }
}

/// The link with the smallest equal share gives its flows that share.
/// What they leave elsewhere raises other shares.
void FairShare::reshare(double now) {
  if (affected_.empty()) return;
  spread_effects();
  std::ranges::make_heap(shares_, std::greater());
  while (!shares_.empty()) {
    std::ranges::pop_heap(shares_, std::greater());
    const auto [listed_share, number] = shares_.back();
    shares_.pop_back();
    const Link& link = links_[number];
    if (link.unsettled == 0) continue;
    const double share = link.spare / link.unsettled;
    if (share > listed_share * (1 + 1e-9)) {
      shares_.emplace_back(share, number);
      std::ranges::push_heap(shares_, std::greater());
      continue;
    }
    for (const int index : link.hops) settle(hops_[index].flow, share, now);
  }
  for (const int link : affected_) links_[link].affected = false;
  affected_.clear();
}

void FairShare::settle(int flow, double rate, double now) {
  Flow& settled = flows_[flow];
  if (!std::exchange(settled.unsettled, false)) return;
  for (const Hop& hop : hops_of(flow)) {
    links_[hop.link].spare -= rate;
    --links_[hop.link].unsettled;
  }
  if (std::abs(rate - settled.rate) <= rate * 1e-9) return;
  settled.bytes_left = std::max(0.0, settled.bytes_left - settled.rate * (now - settled.since));
  settled.since = now;
  settled.rate = rate;
  schedule(flow);
}

void FairShare::schedule(int flow) {
  Flow& scheduled = flows_[flow];
  if (scheduled.rate == 0) return;
  scheduled.finish = scheduled.since + scheduled.bytes_left / scheduled.rate;
  finishes_.emplace(scheduled.finish, flow);
}

double FairShare::next_finish() {
  while (!finishes_.empty() && finishes_.top().first != flows_[finishes_.top().second].finish)
    finishes_.pop();
  return finishes_.empty() ? kUnlimited : finishes_.top().first;
}

int FairShare::take_finished() {
  const int flow = finishes_.top().second;
  finishes_.pop();
  flows_[flow].finish = kUnlimited;
  return flow;
}

}  // namespace collc
