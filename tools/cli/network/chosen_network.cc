#include "tools/cli/network/chosen_network.h"

#include <fmt/format.h>

#include "compiler/schedule/limits.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "compiler/topology/import/import.h"
#include "compiler/topology/layout.h"
#include "compiler/topology/network_file.h"
#include "compiler/topology/network_model.h"

namespace collc::cli {
namespace {

void set_hosts(Network& network, int hosts) {
  if (network.can_grow()) {
    if (hosts % network.hosts_per_copy() != 0) {
      throw UsageError(fmt::format("--hosts {0}: {1} describes {2} hosts together, so give a multiple of {2}",
                                   hosts, printable(network.name), network.hosts_per_copy()));
    }
    network.hosts = hosts;
    return;
  }
  const int present = std::ranges::max(lay_out(network, 1).host_of) + 1;
  if (present == hosts) return;
  throw UsageError(fmt::format("--hosts {}: {} has {}, and no way out of a host by which to repeat it", hosts,
                               printable(network.name), counted(present, "host")));
}

/// The ranks of a host get a node each, with its own links, if the network has such hosts or could have.
/// Otherwise they share one node. `ranks` is 0 for as many as fit.
Network with_ranks_per_host(Network network, int ranks_per_host, int ranks, const Listener& note) {
  if (ranks_per_host == 0 || !network.knows_hosts) return network;
  const auto* list = std::get_if<LinkList>(&network.topology);
  const bool has_hosts = list != nullptr ? !list->hosts.empty() || !list->outside.empty()
                                         : std::holds_alternative<Rails>(network.topology);
  if (network.ranks_per_node > 1 || (!has_hosts && !could_have_hosts(network, ranks))) {
    network.ranks_per_node = ranks_per_host;
    return network;
  }
  network.nodes_per_host = ranks_per_host;
  const std::vector<int> host_of = lay_out(network, 1).host_of;
  if (const auto nodes = std::ranges::count(host_of, 0); has_hosts && nodes < ranks_per_host) {
    throw UsageError(fmt::format("--ranks-per-node {}: a host of {} has {}, for one rank each",
                                 ranks_per_host, printable(network.name), counted(nodes, "node")));
  }
  if (!has_hosts && ranks_per_host > 1 && ranks > 0) {
    note(fmt::format(
        "each {} nodes of {} are taken for one host, and every rank keeps a node's links to itself",
        ranks_per_host, printable(network.name)));
  }
  return network;
}

void note_shared_nodes(const Routes& routes, const Listener& note) {
  const Network& network = routes.network();
  if (network.is_free_within_nodes())
    note(fmt::format("{} has no [shared_memory] or [processor], so messages within a node are free",
                     printable(network.name)));
  const int used = (routes.ranks() - 1) / network.ranks_per_node + 1;
  if (network.ranks_per_node > 1 && routes.ranks() > 1 && !network.can_grow() &&
      used < routes.fabric().nodes) {
    note(fmt::format("{} ranks share each node's links, so only {} of the {} nodes of {} are used",
                     network.ranks_per_node, used, routes.fabric().nodes, printable(network.name)));
  }
}

/// On the same hosts.
std::vector<Seat> dealt_out(const Routes& routes) {
  std::vector<Seat> firsts = routes.seats();
  std::erase_if(firsts, [](Seat seat) { return seat.position > 0; });
  const auto hosts = static_cast<int>(firsts.size());
  std::vector<Seat> seats(routes.ranks());
  for (int rank = 0; rank < routes.ranks(); ++rank) seats[rank] = {firsts[rank % hosts].host, rank / hosts};
  return seats;
}

}  // namespace

Network ChosenNetwork::read() const {
  if (choice_.name.empty()) {
    if (choice_.hosts > 0) throw UsageError("--hosts goes with --network");
    return Network::textbook(choice_.latency.value_or(2e-6), choice_.bandwidth.value_or(12.5e9));
  }
  const TextFile file = choice_.text ? decode_text(choice_.name, *choice_.text) : find_network(choice_.name);
  std::optional<Network> network = import_network(file, {choice_.bandwidth, choice_.latency, choice_.note});
  if (network && network->can_grow()) network->hosts = network->hosts_per_copy();
  if (!network) {
    if (!resembles_network_file(file.text)) refuse_unknown_kind(file);
    network = parse_network(file);
    if (choice_.latency || choice_.bandwidth) {
      throw UsageError(fmt::format("{} excludes --network {}, which has figures of its own",
                                   choice_.latency ? "--latency" : "--bandwidth", printable(choice_.name)));
    }
  }
  if (choice_.hosts > 0) set_hosts(*network, choice_.hosts);
  return *std::move(network);
}

const Network& ChosenNetwork::network() {
  if (!network_) network_ = read();
  if ((choice_.has_nccl || expects_gpus_) && !network_->gpu) {
    choice_.note(fmt::format("{} has no [gpu], so its ranks are taken for A100s", printable(network_->name)));
    network_->give_ranks_gpus(Gpu::usual(Gpu::Generation::ampere));
  }
  return *network_;
}

Network ChosenNetwork::grown_for(int ranks, int ranks_per_node) {
  Network grown = network();
  grown.hosts = 0;
  return with_ranks_per_host(std::move(grown), ranks_per_node, ranks, choice_.note);
}

std::optional<int> ChosenNetwork::ranks_held(int ranks_per_node) {
  return ranks_held_by(with_ranks_per_host(network(), ranks_per_node, 0, choice_.note));
}

const Routes& ChosenNetwork::routes(int ranks, int ranks_per_node, bool is_round_robin) {
  if (const auto known = routes_.find(ranks); known != routes_.end()) return known->second;
  const Network seated = with_ranks_per_host(network(), ranks_per_node, ranks, choice_.note);
  const Routes& routes = (is_round_robin && seated.knows_hosts
                              ? routes_.try_emplace(ranks, seated, dealt_out(Routes(seated, ranks)))
                              : routes_.try_emplace(ranks, seated, ranks))
                             .first->second;
  note_shared_nodes(routes, choice_.note);
  return routes;
}

Routes ChosenNetwork::overview(int ranks, int ranks_per_node) {
  if (ranks == 0) ranks = ranks_to_show(ranks_per_node);
  return {with_ranks_per_host(network(), ranks_per_node, ranks, choice_.note), ranks,
          Routes::Purpose::overview};
}

int ChosenNetwork::ranks_to_show(int ranks_per_node) {
  if (const std::optional<int> held = ranks_held(ranks_per_node)) return *held;
  int nodes = 2;
  if (const auto* tree = std::get_if<FatTree>(&network().topology)) nodes *= tree->nodes_per_leaf;
  if (const auto* rails = std::get_if<Rails>(&network().topology)) nodes *= rails->nodes_per_host;
  const std::int64_t ranks = std::int64_t{nodes} * std::max(network().ranks_per_node, ranks_per_node);
  choice_.note(fmt::format("{} has as many hosts as a job needs; --hosts or --ranks says how many",
                           printable(network().name)));
  return static_cast<int>(std::min<std::int64_t>(ranks, limits::kRanks));
}

std::string describe(const Network& network) {
  if (network.is_one_host || std::holds_alternative<LinkList>(network.topology))
    return printable(network.name);
  return fmt::format(
      "{} ({}, {:.4g} Gbit/s{})", printable(network.name), format_time(network.wire.latency),
      network.wire.bandwidth * 8e-9,
      network.ranks_per_node > 1 ? fmt::format(", {} ranks a node", network.ranks_per_node) : "");
}

}  // namespace collc::cli
