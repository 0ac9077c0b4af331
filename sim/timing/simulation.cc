#include "sim/timing/simulation.h"

#include "compiler/support/hash.h"

namespace collc {
namespace {

std::vector<Routes::Link> links_and_processors(const Routes& routes) {
  std::vector<Routes::Link> resources = routes.links();
  resources.insert(resources.end(), routes.ranks(), {1, 0});
  return resources;
}

}  // namespace

Simulation::Simulation(const Routes& routes, double budget)
    : routes_(routes),
      flows_(links_and_processors(routes), budget),
      processor_free_(routes.ranks()),
      memory_free_(routes.fabric().nodes) {}

std::size_t Simulation::WayHash::operator()(const WayKey& key) const {
  return hash_with(key[0], key[1], key[2], key[3]);
}

int Simulation::way_for(const Routes::Connection& connection, const std::vector<int>& route) {
  const int bundle = flows_.bundle_for(route);
  // Our runtime has one way between two ranks, however many connections use it.
  const int index = routes_.network().buffering ? 0 : connection.index;
  const auto [known, is_new] = ways_.try_emplace({connection.from, connection.to, index, bundle});
  if (is_new) known->second = way_for(bundle);
  return known->second;
}

int Simulation::way_for(int load) {
  leaving_.emplace_back();
  return flows_.add_flow(load);
}

void Simulation::send(int way, const Parcel& parcel) {
  if (leaving_[way].empty()) flows_.start(way, parcel.bytes, now_);
  leaving_[way].push(parcel);
  ++parcel.sender->expected_;
}

double Simulation::occupy_processor(int rank, CriticalPath& path, double seconds, double memory_seconds) {
  double& processor_free = processor_free_[rank];
  const double start = std::max(now_, processor_free);
  path.wait_until(start);
  path.compute += seconds;
  processor_free = start + seconds;
  if (memory_seconds == 0) return processor_free;
  double& memory_free = memory_free_[routes_.nodes()[rank]];
  memory_free = std::max(now_, memory_free) + memory_seconds;
  path.wait_until(memory_free);
  return processor_free = std::max(processor_free, memory_free);
}

void Simulation::run() {
  for (;;) {
    // Rates change only once a moment is over. Moments that differ by rounding are one.
    const double moment = now_ * (1 + 1e-12);
    if (flows_.next_finish() <= moment) {
      leave_wire(flows_.take_finished());
    } else if (events_.next_time() <= moment) {
      const Event event = events_.next();
      events_.pop();
      event.activity->wake(event.kind, event.subject);
      --event.activity->expected_;
    } else if (!advance_clock()) {
      return;
    }
  }
}

bool Simulation::advance_clock() {
  flows_.reshare(now_);
  const double next = std::min(flows_.next_finish(), events_.next_time());
  if (next == kUnlimited) return false;
  now_ = std::max(now_, next);
  return true;
}

void Simulation::leave_wire(int way) {
  Fifo<Parcel>& leaving = leaving_[way];
  auto [sender, subject, bytes, path] = leaving.front();
  leaving.pop();
  path.wire += std::min(bytes / flows_.bottleneck(way), std::max(now_ - path.total(), 0.0));
  path.wait_until(now_);
  if (leaving.empty()) {
    flows_.stop(way, now_);
  } else {
    // The next parcel waited for this one, so its path runs through this one's.
    leaving.front().path.follow_later(path);
    flows_.start(way, leaving.front().bytes, now_);
  }
  sender->note_sent(subject, bytes, path);
  --sender->expected_;
}

}  // namespace collc
