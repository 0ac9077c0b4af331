#include "sim/mscclpp/plan_timing.h"

#include <fmt/core.h>

#include <map>

#include "compiler/mscclpp/events.h"
#include "compiler/topology/domains.h"
#include "compiler/verify/successors.h"
#include "sim/timing/simulation.h"

namespace collc::mscclpp {
namespace {

int domain_of(const Routes& routes, int rank) { return routes.domains()[routes.vertex_of(rank)]; }

/// The end of the routes at which these ranks' switch reduces, if they have one.
std::optional<int> switch_among(const Routes& routes, const std::vector<int>& ranks) {
  std::vector<int> nodes(ranks.size());
  std::ranges::transform(ranks, nodes.begin(), [&](int rank) { return routes.vertex_of(rank); });
  for (const auto& [vertex, parent] :
       find_switch_tree(routes.fabric(), routes.domains(), domain_of(routes, ranks[0]), nodes)) {
    if (vertex == parent && vertex >= routes.fabric().nodes) return routes.end_of_switch(vertex);
  }
  return std::nullopt;
}

/// A block does one event after another. Its stores are posted: it goes on once they have left, and whoever
/// waits for them, or for a signal after them, pays the latency.
class LaunchRun : public Simulation::Activity {
 public:
  LaunchRun(const Events& events, const Routes& routes, Tracer* tracer)
      : events_(events),
        plan_(events.plan),
        routes_(routes),
        gpu_(routes.network().gpu.value()),
        tracer_(tracer),
        simulation_(routes),
        successors_(events.in_order),
        pending_(events.size()),
        paths_(events.size()),
        has_begun_(events.size()) {
    std::ranges::copy(successors_.awaited_counts(), pending_.begin());
    find_ways();
  }
  virtual ~LaunchRun() = default;

  Prediction run() && {
    const Protocol protocol = plan_.has_packet_scratch ? Protocol::ll : Protocol::simple;
    result_.kernel = GpuKernel::of(protocol, plan_.most_blocks(), 1);
    result_.link_bytes.resize(routes_.links().size());
    result_.rank_seconds.resize(plan_.rank_count());
    for (Node node = 0; node < events_.size(); ++node) {
      if (pending_[node] > 0) continue;
      // The executor has none of the set-up of NCCL's other protocols.
      paths_[node].latency = gpu_.seconds_to_start(Protocol::ll, plan_.most_blocks());
      expect(node, paths_[node].total());
    }
    simulation_.run();
    result_.seconds = result_.path.total();
    result_.busiest_links = busiest_links(routes_, result_.link_bytes, result_.seconds);
    return std::move(result_);
  }

 private:
  struct Way {
    Routes::Route route{};
    int number = 0;
  };

  const Operation& operation_of(Node node) const { return plan_.at(events_[node].op); }

  /// Calls `visit(from, to, share)`, with the share of its bytes that are data, for each transfer of an
  /// event.
  void for_each_transfer(Node node, auto visit) {
    if (events_[node].kind != Event::Kind::work) return;
    const int gpu = events_[node].op.rank;
    const Operation& op = operation_of(node);
    for (const bool writes : {false, true}) {
      const Operand& first = (writes ? op.destinations : op.sources)[0];
      const std::optional<int> hub = first.reach == Reach::group
                                         ? switch_of(plan_.gpus[gpu].switches[first.target].ranks)
                                         : std::nullopt;
      const double share =
          (op.traits().has_packets() ? payload_of(Protocol::ll) : 1) * (hub ? gpu_.switch_efficiency : 1);
      const int near = hub.value_or(gpu);
      if (hub) writes ? visit(gpu, near, share) : visit(near, gpu, share);
      for (const Access& access : events_.accesses_of(node)) {
        if (access.writes == writes && access.gpu != near)
          writes ? visit(near, access.gpu, share) : visit(access.gpu, near, share);
      }
    }
  }

  std::optional<int> switch_of(const std::vector<int>& ranks) {
    const auto known = switches_.find(ranks);
    return known != switches_.end() ? known->second : switches_[ranks] = switch_among(routes_, ranks);
  }

  void find_ways() {
    std::map<std::pair<int, int>, double> loads;
    for (Node node = 0; node < events_.size(); ++node) {
      for_each_transfer(node, [&](int from, int to, double share) { loads[{from, to}] += 1 / share; });
      const Node awaited = events_.in_order[node].message;
      if (awaited != kNoNode && events_[awaited].op.rank != events_[node].op.rank)
        loads[{events_[awaited].op.rank, events_[node].op.rank}];
    }
    std::vector<Routes::Connection> connections;
    connections.reserve(loads.size());
    for (const auto& [ends, load] : loads) connections.push_back({ends.first, ends.second, 0, load});
    for (std::size_t i = 0; Routes::Route & route : routes_.route(connections)) {
      const Routes::Connection& connection = connections[i++];
      const int number = simulation_.way_for(connection, route.links);
      ways_[{connection.from, connection.to}] = {std::move(route), number};
    }
  }

  /// From the moment that something has left `sender` until a thread of `gpu` has seen it.
  double latency_of(Node sender, int gpu) const {
    const Routes::Route& route = ways_.at({events_[sender].op.rank, gpu}).route;
    // An ordinary signal waits for a fence, as the flag of the Simple protocol does.
    const Protocol like = operation_of(sender).code == OpCode::signal ? Protocol::simple : Protocol::ll;
    return route.latency + (route.leaves_domain || operation_of(sender).is_by_port()
                                ? gpu_.costs_of(Protocol::ll).network_hop
                                : gpu_.costs_of(like).hop);
  }

  void expect(Node node, double time) {
    ++pending_[node];
    simulation_.wake_at(std::max(time, simulation_.now()), *this, 0, node);
  }

  void wake(int /*kind*/, int node) override {
    if (--pending_[node] > 0) return;
    if (!has_begun_[node]) begin(node);
    if (pending_[node] == 0) finish(node);
  }

  void note_sent(int node, double /*bytes*/, const CriticalPath& path) override {
    paths_[node].follow_later(path);
    wake(0, node);
  }

  void begin(Node node) {
    has_begun_[node] = true;
    if (tracer_ != nullptr) began_[node] = simulation_.now();
    CriticalPath& path = paths_[node];
    const CriticalPath start = path;
    const Event& event = events_[node];
    if (event.kind == Event::Kind::flush) {
      const int peer = plan_.gpus[event.op.rank].port_peers[operation_of(node).channels[0]];
      if (const auto way = ways_.find({event.op.rank, peer}); way != ways_.end())
        path.latency += 2 * way->second.route.latency;
    }
    double farthest_read = 0;
    for_each_transfer(node, [&](int from, int to, double share) {
      const Way& way = ways_.at({from, to});
      const double bytes = events_.scale.atom_bytes / share;
      if (to == event.op.rank) farthest_read = std::max(farthest_read, way.route.latency);
      for (const int link : way.route.links) result_.link_bytes[link] += bytes;
      ++pending_[node];
      ++result_.messages;
      simulation_.send(way.number, {this, node, bytes, start});
    });
    if (event.kind == Event::Kind::work && !operation_of(node).is_by_port()) {
      // Later loads of an operation are under way before the first has come back.
      if (events_[node - 1].op != event.op) path.latency += 2 * farthest_read;
      path.compute += seconds_of_block(node);
    }
    if (path.total() > start.total()) expect(node, path.total());
  }

  /// A block's rate is for steps that read one or two operands, and write as many.
  double seconds_of_block(Node node) const {
    const Operation& op = operation_of(node);
    const std::size_t operands =
        op.traits().data == OpTraits::Data::sum ? op.sources.size() + op.destinations.size() : 2;
    const double rate = gpu_.costs_of(op.traits().has_packets() ? Protocol::ll : Protocol::simple).block_rate;
    return events_.scale.atom_bytes * std::max(static_cast<double>(operands) / 4, 1.0) / rate;
  }

  void finish(Node node) {
    const Event& event = events_[node];
    paths_[node].wait_until(simulation_.now());
    if (event.kind == Event::Kind::caller) {
      result_.rank_seconds[event.op.rank] = paths_[node].total();
      result_.path.follow_later(paths_[node]);
    }
    if (tracer_ != nullptr) trace(node);
    for (const Node next : successors_.of(node)) {
      CriticalPath path = paths_[node];
      if (events_[next].op.rank != event.op.rank) path.latency += latency_of(node, events_[next].op.rank);
      paths_[next].follow_later(path);
      --pending_[next];
      expect(next, path.total());
    }
  }

  void trace(Node node) {
    const Event& event = events_[node];
    const double began = began_.extract(node).mapped();
    if (event.kind != Event::Kind::work) return;
    TraceEvent traced{.begin = began,
                      .end = simulation_.now(),
                      .slice = std::max(event.round, 0),
                      .bytes = static_cast<std::uint64_t>(events_.scale.atom_bytes),
                      .rank = event.op.rank,
                      .lane = event.op.lane,
                      .step = event.op.step,
                      .source_line = operation_of(node).line,
                      .sent_on = {},
                      .received_on = {}};
    operation_of(node).traits().name.copy(traced.type.data(), traced.type.size() - 1);
    tracer_->record(traced);
  }

  const Events& events_;
  const ExecutionPlan& plan_;
  const Routes& routes_;
  const Gpu& gpu_;
  Tracer* tracer_;
  Simulation simulation_;
  Successors successors_;
  std::vector<int> pending_;  ///< before an event begins, what it waits for; then, its transfers and its work
  std::vector<CriticalPath> paths_;
  std::vector<bool> has_begun_;
  std::map<Node, double> began_;
  std::map<std::pair<int, int>, Way> ways_;
  std::map<std::vector<int>, std::optional<int>> switches_;
  Prediction result_;
};

}  // namespace

Prediction predict(const ExecutionPlan& plan, const Routes& routes, double bytes, Tracer* tracer) {
  const auto simulate = [&](double chunk_bytes) {
    const Events events = unroll(plan, scale_for(plan, chunk_bytes), 1);
    return LaunchRun(events, routes, tracer).run();
  };
  constexpr double kFewRounds = 32;
  const double chunk_bytes = std::max(bytes / plan.largest_chunks(), 1.0);
  const double few = kFewRounds * static_cast<double>(smallest_unit_bytes(plan));
  if (few == 0 || chunk_bytes <= 3 * few || tracer != nullptr) return simulate(chunk_bytes);
  // Once a pipeline is full, more rounds add to the time in proportion.
  Prediction prediction = simulate(2 * few);
  const double scale = chunk_bytes / (2 * few);
  const double more = 2 * (scale - 1) * (prediction.seconds - simulate(few).seconds);
  prediction.seconds += more;
  prediction.path.wire += more;
  for (double& seconds : prediction.rank_seconds) seconds += more;
  for (double& carried : prediction.link_bytes) carried *= scale;
  prediction.messages = std::llround(static_cast<double>(prediction.messages) * scale);
  prediction.skipped_slices = std::llround(2 * kFewRounds * (scale - 1));
  prediction.busiest_links = busiest_links(routes, prediction.link_bytes, prediction.seconds);
  return prediction;
}

std::vector<std::string> mismatches(const ExecutionPlan& plan, const Routes& routes) {
  std::map<Reach, std::string> found;
  for_each_operation(plan, [&](StepId id, const Operation& op) {
    for (const std::vector<Operand>* operands : {&op.sources, &op.destinations}) {
      for (const Operand& operand : *operands) {
        if (found.contains(operand.reach)) continue;
        if (operand.reach == Reach::remote && !op.is_by_port() &&
            domain_of(routes, id.rank) != domain_of(routes, operand.target))
          found[operand.reach] = fmt::format(
              "GPUs {} and {} share no memory on this network, so their memory channel is timed as a port",
              id.rank, operand.target);
        if (operand.reach == Reach::group &&
            !switch_among(routes, plan.gpus[id.rank].switches[operand.target].ranks))
          found[operand.reach] =
              "this network has no switch that reduces, so switch channels are timed as a load from each GPU "
              "and a store to each";
      }
    }
  });
  std::vector<std::string> all;
  all.reserve(found.size());
  for (const auto& [reach, text] : found) all.push_back(text);
  return all;
}

}  // namespace collc::mscclpp
