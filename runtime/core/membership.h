// Who is in a team, and how they reach each other. All its ranks know this alike.
#pragma once

#include "compiler/compile.h"
#include "compiler/compose/job_layout.h"
#include "compiler/support/hash.h"
#include "compiler/topology/network_model.h"
#include "runtime/core/consensus.h"
#include "runtime/core/process.h"
#include "runtime/planner/rank_schedule.h"
#include "runtime/transport/hosts.h"
#include "runtime/transport/queue_geometry.h"
#include "runtime/transport/transport.h"

namespace collc {

class Context;
struct TeamOptions;

/// Such as "communicator 5f3a".
std::string name_of_team(std::uint64_t id);

struct Membership {
  /// Collective. It maps the shared memory of this host's ranks, and starts UCX only if that does not reach
  /// all.
  static Membership connect(Context& context, Consensus& ranks, const TeamOptions& options);
  /// Of some of these ranks, in their new order. It needs no messages, given an id on which they agree.
  Membership subset(std::uint64_t subset_id, std::span<const int> ranks) const;

  int size() const { return static_cast<int>(processes.size()); }
  MemberId member(int of_rank) const { return hash_with(id, of_rank); }
  int world_rank(int of_rank) const { return processes[of_rank]->world_rank; }
  std::vector<int> world_ranks() const;
  bool has_world_ranks() const;
  /// RunError::kNoRank if it has none.
  int rank_of(ProcessId process) const;
  /// Such as "communicator 5f3a (ranks 4 to 7)".
  std::string name() const;
  /// The first line of an error.
  std::string describe_loss(int peer, std::string_view cause) const;
  bool is_in_shared_memory(int peer) const {
    return shares_memory && hosts.node_of[peer] == hosts.node_of[rank];
  }
  /// Never `automatic`.
  Transport transport_to(int peer) const {
    return is_in_shared_memory(peer) ? Transport::shm : network_transport();
  }
  Transport network_transport() const {
    return transport == Transport::tag || transport == Transport::rma ? transport : Transport::am;
  }
  /// A schedule may come with a `least_bandwidth_delay` of its own.
  Connectivity connectivity(double least_bandwidth_delay = 0) const;
  JobLayout layout() const;
  /// The ranks, hosts and levels that a program sees here.
  CompileOptions compile_options() const {
    return {.ranks = size(), .nodes = hosts.nodes, .groupings = model.groupings()};
  }
  HostGroup host_group() const;

  std::uint64_t id;
  int rank;
  std::vector<const Process*> processes;  ///< by rank
  Hosts hosts;
  Transport transport;
  bool shares_memory = false;  ///< within every host
  Wire wire = Wire::none;
  double bandwidth_delay = 0;
  double latency = 0;  ///< between hosts, as measured; 0 where there is a model
  NetworkModel model{};
};

}  // namespace collc
