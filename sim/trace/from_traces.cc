#include "sim/trace/from_traces.h"

#include <fmt/core.h>

#include <numeric>
#include <queue>

#include "collc/error.h"
#include "compiler/support/text.h"
#include "sim/workload/builder.h"

namespace collc {
namespace {

/// Each node after those that it depends on, and otherwise the first one first. Any cycle comes last.
std::vector<int> order_of_issue(const std::vector<RankTrace::Node>& nodes) {
  std::vector<std::vector<int>> dependants(nodes.size());
  std::vector<std::size_t> awaited(nodes.size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int node = 0; node < std::ssize(nodes); ++node) {
    for (const int earlier : nodes[node].after) dependants[earlier].push_back(node);
    awaited[node] = nodes[node].after.size();
    if (awaited[node] == 0) ready.push(node);
  }
  std::vector<int> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const int dependant : dependants[order.back()]) {
      if (--awaited[dependant] == 0) ready.push(dependant);
    }
  }
  for (int node = 0; node < std::ssize(nodes); ++node) {
    if (awaited[node] > 0) order.push_back(node);
  }
  return order;
}

class TraceJoiner {
 public:
  /// The job that was traced had `traced_ranks`.
  TraceJoiner(int ranks, int traced_ranks) : builder_(ranks), ranks_(ranks), traced_ranks_(traced_ranks) {}

  WorkloadBuilder& builder() { return builder_; }

  /// `rank` does what the trace's rank did.
  void add(const RankTrace& trace, int rank) {
    for (const std::string& assumption : trace.assumptions) builder_.assume(assumption);
    try {
      add_nodes(trace, rank);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: error: {}", trace.file, error.what()));
    }
    Workload& workload = builder_.workload();
    if (rank != trace.rank) return;
    workload.ranks[rank].host = trace.host;
    workload.recorded_seconds = std::max(workload.recorded_seconds, trace.recorded_seconds);
  }

 private:
  /// A copy that is not in the group gets the one of that size and stride which it would have in a mesh of
  /// ranks.
  int group_for(const RankTrace::Group& group, int rank, bool is_copy) {
    std::vector<int> members = group.members;
    const auto size = static_cast<int>(members.size());
    if (size == 0 || (size == traced_ranks_ && ranks_ > size)) {
      const auto [known, is_new] = worlds_.try_emplace(group.name);
      if (!is_new) return known->second;
      members.resize(ranks_);
      std::iota(members.begin(), members.end(), 0);
      return known->second = builder_.add_group(group.name, members);
    }
    if (is_copy && std::ranges::count(members, rank) == 0) {
      const int stride = size > 1 ? std::max(members[1] - members[0], 1) : 1;
      for (int member = 0; member < size; ++member)
        members[member] = rank + (member - rank / stride % size) * stride;
    }
    return builder_.add_group(group.name, members);
  }

  void add_nodes(const RankTrace& trace, int rank) {
    const int first = builder_.next_activity();
    std::vector<int> after;
    for (const RankTrace::Node& node : trace.nodes) {
      after.clear();
      for (const int earlier : node.after) after.push_back(first + earlier);
      builder_.add(rank, after, node.seconds, node.name, node.unit);
    }
    std::vector<int> groups(trace.groups.size(), Workload::kNone);
    for (const int number : order_of_issue(trace.nodes)) {
      const RankTrace::Node& node = trace.nodes[number];
      if (node.kind == RankTrace::Kind::computation) continue;
      int& group = groups[node.group];
      if (group == Workload::kNone) group = group_for(trace.groups[node.group], rank, rank != trace.rank);
      join(first + number, node, rank, group);
    }
  }

  void join(int activity, const RankTrace::Node& node, int rank, int group) {
    using enum CollectiveKind;
    const std::vector<int>& members = builder_.workload().groups[group].members;
    if (node.peer < 0 || node.peer >= std::ssize(members))
      throw UsageError(
          fmt::format("{} names rank {} of a group of {}", in_quotes(node.name), node.peer, members.size()));
    if (node.kind == RankTrace::Kind::send)
      return builder_.join_send(activity, {rank, members[node.peer], node.bytes, node.tag, group, true});
    if (node.kind == RankTrace::Kind::receive)
      return builder_.join_receive(activity, {members[node.peer], rank, node.bytes, node.tag, group, true});
    const std::uint64_t inputs =
        node.collective == allgather || node.collective == gather ? members.size() : 1;
    builder_.join(activity, {{node.collective},
                             group,
                             node.collective == barrier ? 0 : node.bytes * inputs,
                             has_root(node.collective) ? node.peer : 0,
                             node.type});
  }

  WorkloadBuilder builder_;
  int ranks_;
  int traced_ranks_;
  std::map<std::string, int> worlds_;  ///< the groups of all ranks, by name
};

void claim(std::vector<std::string>& files, const RankTrace& trace) {
  if (trace.rank < 0 || trace.rank >= std::ssize(files))
    throw UsageError(fmt::format("{}: error: it is of rank {}, but the workload has {}", trace.file,
                                 trace.rank, counted(std::ssize(files), "rank")));
  if (const std::string other = std::exchange(files[trace.rank], trace.file); !other.empty())
    throw UsageError(fmt::format("{} and {} are both of rank {}", other, trace.file, trace.rank));
}

/// None unless every call then has all its ranks.
std::optional<Workload> with_copies(TraceJoiner joiner, const std::vector<RankTrace>& traces,
                                    const std::vector<int>& missing) {
  for (const RankTrace& trace : traces) joiner.add(trace, trace.rank);
  try {
    for (const int rank : missing) joiner.add(traces[rank % traces.size()], rank);
  } catch (const Error&) {
    return std::nullopt;
  }
  if (std::ranges::count(joiner.builder().workload().parts, Workload::kNone) > 0) return std::nullopt;
  joiner.builder().assume(fmt::format(
      "ranks with no trace do as {} does (--missing-ranks): {}",
      traces.size() == 1 ? fmt::format("rank {}", traces[0].rank) : "one with a trace", listed(missing)));
  return std::move(joiner.builder().workload());
}

}  // namespace

Workload workload_of(const TraceSet& traces, const TraceOptions& options) {
  std::vector<RankTrace> kept{traces.read(0)};
  const int traced_ranks = std::max(traces.ranks, kept[0].ranks);
  const int ranks = options.ranks > 0 ? options.ranks : traced_ranks;
  if (ranks < traced_ranks)
    throw UsageError(fmt::format("--ranks {} is fewer than the {} of the trace", ranks, traced_ranks));
  TraceJoiner joiner(ranks, traced_ranks);
  std::vector<std::string> files(ranks);
  const bool has_all = std::cmp_greater_equal(traces.files, ranks);
  for (std::size_t file = 0; file < traces.files; ++file) {
    if (file > 0) kept.push_back(traces.read(file));
    claim(files, kept.back());
    if (!has_all) continue;
    joiner.add(kept.back(), kept.back().rank);
    kept.clear();
  }
  if (has_all) return std::move(joiner.builder().workload());

  std::vector<int> missing;
  for (int rank = 0; rank < ranks; ++rank) {
    if (files[rank].empty()) missing.push_back(rank);
  }
  std::ranges::sort(kept, {}, &RankTrace::rank);
  if (options.missing == TraceOptions::Missing::copy) {
    if (std::optional<Workload> workload = with_copies(joiner, kept, missing)) return *std::move(workload);
  }
  for (const RankTrace& trace : kept) joiner.add(trace, trace.rank);
  for (const int rank : missing) joiner.builder().workload().ranks[rank].is_absent = true;
  joiner.builder().assume(fmt::format("ranks with no trace are ready for each call at once{}: {}",
                                      options.missing == TraceOptions::Missing::copy
                                          ? ", since copies of the others would not meet them"
                                          : "",
                                      listed(missing)));
  return std::move(joiner.builder().workload());
}

}  // namespace collc
