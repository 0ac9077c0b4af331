#include "compiler/synth/timetable.h"

#include <map>
#include <numeric>
#include <queue>

namespace collc {
namespace {

template <class Item>
using LeastFirst = std::priority_queue<Item, std::vector<Item>, std::greater<>>;

}  // namespace

/// Whenever a connection is free, it sends the most urgent message that is ready.
class Timetable::ListScheduler {
 public:
  ListScheduler(const Timetable& table, double bytes)
      : table_(table),
        pieces_(table.pipelining_.pieces),
        bytes_(bytes),
        piece_seconds_(table.busiest_seconds_ * bytes * table.design_.shares),
        needs_(table.connection_of_.size()),
        remaining_(table.hops_.size()),
        ready_(table.connections_.size()),
        free_(ready_.size()) {
    for (int hop = static_cast<int>(table.hops_.size()) - 1; hop >= 0; --hop) {
      const Range next = table.hops_[hop].next;
      for (int later = next.begin; later < next.end; ++later)
        remaining_[hop] = std::max(remaining_[hop], remaining_[later]);
      const int first_message = hop * pieces_;
      const Connection& connection = table.connections_[table.connection_of_[first_message]];
      remaining_[hop] += connection.latency + bytes / connection.rate;
    }
  }

  /// Calls `arrive(message)` for each in turn.
  template <class Arrive>
  void run(const Arrive& arrive) {
    // Where sums only flow one way, nothing is gained by starting before the longest way needs it.
    const double lag = table_.collective_.kind() == CollectiveKind::reduce ? std::ranges::max(remaining_) : 0;
    for (int message = 0; message < std::ssize(needs_); ++message) {
      needs_[message] = table_.hops_[message / pieces_].needs;
      // Working further ahead would only fill other ranks' staging memory.
      if (needs_[message] == 0) events_.emplace(std::max(due(message) + lag, 0.0), Event::start, message);
    }
    while (!events_.empty()) {
      const auto [time, kind, subject] = events_.top();
      events_.pop();
      now_ = time;
      if (kind == Event::start) release(subject);
      if (kind == Event::turn) send(subject);
      if (kind != Event::arrival) continue;
      arrive(subject);
      const Range next = table_.hops_[subject / pieces_].next;
      for (int hop = next.begin; hop < next.end; ++hop) {
        if (const int message = hop * pieces_ + subject % pieces_; --needs_[message] == 0) release(message);
      }
    }
  }

 private:
  /// A turn is a connection's, and the others are a message's.
  enum class Event : std::uint8_t { start, arrival, turn };

  /// Each piece is due one period after the one before, and its hops as long before that as their ways take.
  double due(int message) const { return message % pieces_ * piece_seconds_ - remaining_[message / pieces_]; }

  void release(int message) {
    const int connection = table_.connection_of_[message];
    if (ready_[connection].empty())
      events_.emplace(std::max(now_, free_[connection]), Event::turn, connection);
    ready_[connection].emplace(due(message), message);
  }

  void send(int number) {
    const Connection& connection = table_.connections_[number];
    free_[number] = now_ + bytes_ / connection.rate;
    events_.emplace(free_[number] + connection.latency, Event::arrival, ready_[number].top().second);
    ready_[number].pop();
    if (!ready_[number].empty()) events_.emplace(free_[number], Event::turn, number);
  }

  const Timetable& table_;
  int pieces_;
  double bytes_;
  double piece_seconds_;
  std::vector<int> needs_;         ///< by message
  std::vector<double> remaining_;  ///< by hop: from its start to the end of its longest way
  std::vector<LeastFirst<std::pair<double, int>>> ready_;  ///< by connection
  std::vector<double> free_;                               ///< by connection
  LeastFirst<std::tuple<double, Event, int>> events_;
  double now_ = 0;
};

Timetable::Timetable(const Design& design, const Collective& collective, const Resources& resources,
                     Pipelining pipelining)
    : design_(design), collective_(collective), pipelining_(pipelining) {
  for (int tree = 0; tree < std::ssize(design.trees); ++tree) add_tree(tree, design.trees[tree]);
  for (int path = 0; path < std::ssize(design.paths); ++path) add_path(path, design.paths[path]);
  route(connect(), resources);
}

void Timetable::add_hop(int number, Hop hop) {
  if (const auto way = design_.ways.find({number, hop.from, hop.to}); way != design_.ways.end())
    hop.way = way->second;
  hops_.push_back(hop);
}

void Timetable::add_tree(int share, const Design::Parents& parents) {
  const int ranks = collective_.ranks();
  const std::vector<int> depths = depths_in(parents);
  // The root, then the ranks by depth, with siblings together.
  std::vector<int> order(ranks);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int rank) { return std::tuple(depths[rank], parents[rank], rank); });
  const bool sums = reduces(collective_.kind());
  const bool spreads = !sums || collective_.kind() == CollectiveKind::allreduce;
  const int first_down = static_cast<int>(hops_.size()) + (sums ? ranks - 1 : 0);
  std::vector<Range> up(ranks);
  std::vector<Range> down(ranks);
  for (int i = 1; i < ranks; ++i) {
    up[order[i]] = {first_down - i, first_down - i + 1};
    Range& siblings = down[parents[order[i]]];
    siblings = {siblings.size() > 0 ? siblings.begin : first_down + i - 1, first_down + i};
  }
  if (spreads) up[order[0]] = down[order[0]];
  for (int i = ranks - 1; sums && i > 0; --i) {
    const int rank = order[i];
    add_hop(share, {share, rank, parents[rank], true, -depths[rank], up[parents[rank]], down[rank].size()});
  }
  for (int i = 1; spreads && i < ranks; ++i) {
    const int rank = order[i];
    const int needs = depths[rank] > 1 ? 1 : sums ? down[order[0]].size() : 0;
    add_hop(share, {share, parents[rank], rank, false, depths[rank], down[rank], needs});
  }
}

void Timetable::add_path(int number, const Design::Path& path) {
  const bool gathers = collective_.kind() == CollectiveKind::gather;
  const ChunkId block = collective_.kind() == CollectiveKind::alltoall
                            ? ChunkId{path.front()} * collective_.ranks() + path.back()
                        : gathers ? path.front()
                                  : path.back();
  const int length = static_cast<int>(path.size());
  for (int i = 1; i < length; ++i) {
    const int next = static_cast<int>(hops_.size()) + 1;
    // A gather counts its steps from the end, so that blocks meet on their way.
    add_hop(number, {block * design_.shares + number % design_.shares,
                     path[i - 1],
                     path[i],
                     false,
                     gathers ? i - length : i,
                     {next, next + (i + 1 < length ? 1 : 0)},
                     i > 1 ? 1 : 0});
  }
}

std::vector<Routes::Connection> Timetable::connect() {
  struct Group {
    int messages = 0;
    Range connections{};
    std::int64_t assigned = 0;
  };
  const int pieces = pipelining_.pieces;
  // An allreduce sums and spreads over different connections, or the late hops would hold up the next slice.
  std::map<std::tuple<int, int, bool, std::uint64_t>, Group> groups;
  const auto group_of = [&](const Hop& hop) -> Group& {
    return groups[{hop.from, hop.to, hop.reduces, pipelining_.split > 0 ? hop.way : 0}];
  };
  for (const Hop& hop : hops_) group_of(hop).messages += pieces;
  std::vector<Routes::Connection> wanted;
  for (auto& [key, group] : groups) {
    const auto [from, to, phase, way] = key;
    const int count = std::max(std::min(way != 0 ? pipelining_.split : 1, group.messages),
                               (group.messages - 1) / pipelining_.most_messages + 1);
    group.connections = {static_cast<int>(wanted.size()), static_cast<int>(wanted.size()) + count};
    const int first =
        !wanted.empty() && wanted.back().from == from && wanted.back().to == to ? wanted.back().index + 1 : 0;
    for (int index = first; index < first + count; ++index) wanted.push_back({from, to, index});
  }
  for (const Hop& hop : hops_) {
    Group& group = group_of(hop);
    const std::int64_t count = group.connections.size();
    for (int piece = 0; piece < pieces; ++piece, ++group.assigned) {
      // A hop keeps to one connection. If it has several, its pieces take turns, so that all are busy at
      // once.
      const std::int64_t index = count * pieces <= group.messages
                                     ? (group.assigned - piece) * count / group.messages
                                     : group.assigned % count;
      ++wanted[connection_of_.emplace_back(group.connections.begin + static_cast<int>(index))].load;
    }
  }
  return wanted;
}

void Timetable::route(const std::vector<Routes::Connection>& wanted, const Resources& resources) {
  const std::vector<Routes::Route> routes = resources.routes().route(wanted);
  std::vector<std::vector<int>> used(wanted.size());
  std::vector<double> seconds(resources.capacities().size());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    resources.append(wanted[i].from, wanted[i].to, routes[i].links, used[i]);
    for (const int resource : used[i]) seconds[resource] += wanted[i].load / resources.capacities()[resource];
  }
  busiest_seconds_ = std::ranges::max(seconds) / (design_.shares * pipelining_.pieces);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    double rate = kUnlimited;
    for (const int resource : used[i]) rate = std::min(rate, wanted[i].load / seconds[resource]);
    connections_.push_back({wanted[i].index, routes[i].latency + 2 * routes[i].overhead, rate});
  }
}

Dataflow Timetable::empty_flow() const {
  return {Collective(collective_.kind(), collective_.ranks(), design_.shares * pipelining_.pieces,
                     collective_.root())};
}

Transfer Timetable::transfer_of(const Hop& hop) {
  return {.from = hop.from,
          .to = hop.to,
          .runs = {},
          .operand = hop.reduces ? Transfer::Operand::held : Transfer::Operand::none};
}

Dataflow Timetable::plan(double message_bytes) const {
  Dataflow flow = empty_flow();
  const int pieces = pipelining_.pieces;
  ListScheduler(*this, message_bytes).run([&](int message) {
    const Hop& hop = hops_[message / pieces];
    const ChunkId chunk = hop.share * pieces + message % pieces;
    Transfer& transfer = flow.transfers.emplace_back(transfer_of(hop));
    transfer.channel = connections_[connection_of_[message]].channel;
    transfer.runs = {static_cast<int>(flow.runs.size()), static_cast<int>(flow.runs.size()) + 1};
    transfer.size = 1;
    transfer.in_sequence = true;
    flow.runs.push_back({chunk, chunk + 1});
    flow.channels = std::max(flow.channels, transfer.channel + 1);
  });
  return flow;
}

Dataflow Timetable::merged() const {
  std::map<std::array<int, 3>, std::vector<const Hop*>> messages;
  for (const Hop& hop : hops_) messages[{hop.step, hop.from, hop.to}].push_back(&hop);
  Dataflow flow = empty_flow();
  for (const auto& [key, hops] : messages) {
    std::vector<ChunkRange> runs;
    for (const Hop* hop : hops)
      append(runs, {hop->share * pipelining_.pieces, (hop->share + 1) * pipelining_.pieces});
    join_if_consecutive(runs);
    Transfer& transfer = flow.transfers.emplace_back(transfer_of(*hops[0]));
    transfer.runs = {static_cast<int>(flow.runs.size()), static_cast<int>(flow.runs.size() + runs.size())};
    transfer.size = static_cast<int>(total_size(runs));
    flow.runs.insert(flow.runs.end(), runs.begin(), runs.end());
  }
  return flow;
}

}  // namespace collc
