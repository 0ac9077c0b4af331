#include "runtime/core/membership.h"

#include <fmt/core.h>

#include <algorithm>

#include "collc/error.h"
#include "compiler/support/text.h"
#include "runtime/core/join_network.h"
#include "runtime/core/team.h"
#include "runtime/planner/network_model.h"

namespace collc {
namespace {

/// The name of the host follows it.
struct Introduction {
  Process process;
  ProcessLocation location;
  std::uint64_t team_id;  ///< rank 0's counts
  Transport transport;
  std::uint64_t model_hash;
  int model_host;
};

bool needs_network(const Membership& team) {
  return team.size() > 1 && (!team.shares_memory || team.hosts.nodes.size() > 1);
}

/// A host's place in the model is the one that an earlier team gave it, or else that of its name.
int own_host_in(const NetworkModel& model, Context& context) {
  if (!model.network) return NetworkModel::kUnknownHost;
  const Context::Lock lock(context);
  return context.model_host().value_or(host_named(*model.network, own_host_name()));
}

void take_seats(Context& context, Membership& team, NetworkModel model,
                const std::vector<Introduction>& told) {
  if (!model.network || std::ranges::count(told, model.hash, &Introduction::model_hash) < team.size()) return;
  std::vector<int> numbers;
  numbers.reserve(team.hosts.nodes.size());
  for (const std::vector<int>& node : team.hosts.nodes) numbers.push_back(told[node[0]].model_host);
  model.seat(team.hosts.nodes, std::move(numbers));
  if (!context.model_host() && team.hosts.nodes.size() > 1 && model.network->nodes_per_host <= 1)
    context.model_host() = model.seats[team.rank].host;
  team.model = std::move(model);
}

Membership introduce(Context& context, Consensus& ranks, Transport transport) {
  const Process self = context.introduce_as(ranks.rank(), ranks.size());
  const ProcessLocation location =
      ranks.size() > kFewRanksOfAHost ? context.location_with_groups() : context.location();
  NetworkModel model;
  const std::vector<std::string> all = ranks.gather_results([&] {
    model = model_from_environment();
    return pack(Introduction{self, location, random_id(), transport, model.hash,
                             own_host_in(model, context)}) +
           self.host;
  });
  if (std::ranges::any_of(
          all, [&](const std::string& bytes) { return unpack<Introduction>(bytes).transport != transport; }))
    ranks.require_same("the transport", name_of(transport));
  std::vector<Introduction> told(all.size());
  std::ranges::transform(all, told.begin(), unpack<Introduction>);
  std::vector<const Process*> processes;
  std::vector<const ProcessLocation*> locations;
  const Context::Lock lock(context);
  for (std::size_t rank = 0; rank < told.size(); ++rank) {
    const std::string_view host = std::string_view(all[rank]).substr(sizeof(Introduction));
    processes.push_back(&context.get_to_know(told[rank].process, host, told[rank].location));
    locations.push_back(&told[rank].location);
  }
  context.join_job(told[0].team_id);
  Membership team{told[0].team_id, ranks.rank(), std::move(processes), Hosts(locations), transport};
  take_seats(context, team, std::move(model), told);
  return team;
}

/// Why this rank cannot share memory with the others of its host; empty if it now does.
std::string attach_neighbours(Context& context, const Membership& team) {
  const std::vector<int>& neighbours = team.hosts.nodes[team.hosts.node_of[team.rank]];
  if (neighbours.size() == 1) return "";
  const Context::Lock lock(context);
  if (context.shm() == nullptr) return context.shm_obstacle();
  try {
    for (const int rank : neighbours) {
      const Process& process = *team.processes[rank];
      // One that has none says why itself.
      if (rank != team.rank && process.segment >= 0)
        context.shm()->attach(process.id, process.segment, static_cast<int>(neighbours.size()) - 1);
    }
  } catch (const RunError& error) {
    return error.what();
  }
  return "";
}

void share_memory(Context& context, Consensus& ranks, Membership& team) {
  if (team.transport != Transport::automatic && team.transport != Transport::shm) return;
  const std::vector<std::string> obstacles = ranks.allgather(attach_neighbours(context, team));
  const auto obstacle = std::ranges::find_if_not(obstacles, &std::string::empty);
  team.shares_memory = obstacle == obstacles.end();
  if (team.shares_memory || team.transport != Transport::shm) return;
  ranks.agree_on_success([&] {
    throw UsageError(fmt::format("the shm transport needs shared memory, but on rank {}: {}",
                                 obstacle - obstacles.begin(), *obstacle));
  });
}

}  // namespace

Membership Membership::connect(Context& context, Consensus& ranks, const TeamOptions& options) {
  Membership team = introduce(context, ranks, options.transport);
  share_memory(context, ranks, team);
  if (needs_network(team)) join_network(context, ranks, team, options);
  return team;
}

Membership Membership::subset(std::uint64_t subset_id, std::span<const int> ranks) const {
  std::vector<const Process*> chosen(ranks.size());
  std::ranges::transform(ranks, chosen.begin(), [&](int each) { return processes[each]; });
  const auto new_rank = static_cast<int>(std::ranges::find(ranks, rank) - ranks.begin());
  Membership team{subset_id, new_rank, std::move(chosen), Hosts(hosts, ranks), transport, shares_memory};
  if (needs_network(team)) {
    team.wire = wire;
    team.bandwidth_delay = bandwidth_delay;
    team.latency = latency;
  }
  team.model = model.subset(ranks);
  return team;
}

std::string name_of_team(std::uint64_t id) { return fmt::format("communicator {:04x}", id >> 48); }

bool Membership::has_world_ranks() const {
  for (int each = 0; each < size(); ++each) {
    if (world_rank(each) != each) return false;
  }
  return true;
}

int Membership::rank_of(ProcessId process) const {
  const auto found = std::ranges::find(processes, process, &Process::id);
  return found != processes.end() ? static_cast<int>(found - processes.begin()) : RunError::kNoRank;
}

std::vector<int> Membership::world_ranks() const {
  std::vector<int> ranks(processes.size());
  std::ranges::transform(processes, ranks.begin(), &Process::world_rank);
  return ranks;
}

std::string Membership::name() const {
  return fmt::format("{} ({} {})", name_of_team(id), size() == 1 ? "rank" : "ranks", listed(world_ranks()));
}

std::string Membership::describe_loss(int peer, std::string_view cause) const {
  return fmt::format("lost rank {} {}: {}", world_rank(peer), processes[peer]->whereabouts(), cause);
}

HostGroup Membership::host_group() const {
  if (size() <= kLargestGroup) return {rank, {rank}};
  const std::vector<int>& neighbours = hosts.nodes[hosts.node_of[rank]];
  return {rank, neighbours, processes[neighbours[0]]->id};
}

JobLayout Membership::layout() const {
  const double overhead = wire == Wire::tcp ? 5e-6 : 0.3e-6;
  JobLayout layout{.nodes = hosts.nodes,
                   .is_oversubscribed = hosts.any_oversubscribed,
                   .within_hosts = hosts.groupings(),
                   .host_names = {hosts.names.begin(), hosts.names.end()}};
  layout.is_far = counts_as_far(layout, latency, overhead);
  return layout;
}

Connectivity Membership::connectivity(double least_bandwidth_delay) const {
  // Active messages take buffers as they arrive, and the other two transports in advance.
  constexpr int kBusyPeers = 7;
  const bool in_advance = transport == Transport::tag || transport == Transport::rma;
  return {wire, shares_memory ? hosts.most_ranks() - 1 : 0,
          in_advance ? size() - 1 : std::min(size() - 1, kBusyPeers),
          std::max(bandwidth_delay, least_bandwidth_delay), hosts.any_oversubscribed};
}

}  // namespace collc
