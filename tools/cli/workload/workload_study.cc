#include "tools/cli/workload/workload_study.h"

#include <fmt/core.h>

#include <set>

#include "compiler/support/text.h"
#include "compiler/topology/layout.h"

namespace collc::cli {
namespace {

std::vector<Seat> in_order(const std::vector<int>& order, const std::vector<Seat>& places) {
  std::vector<Seat> seats(places.size(), {NetworkModel::kUnknownHost, 0});
  if (order.size() != places.size())
    throw UsageError(fmt::format("the order has {}, but the workload has {}",
                                 counted(std::ssize(order), "rank"), places.size()));
  for (std::size_t place = 0; const int rank : order) {
    if (rank < 0 || rank >= std::ssize(seats))
      throw UsageError(fmt::format("the order names rank {}, of only {}", rank, seats.size()));
    if (seats[rank].host != NetworkModel::kUnknownHost)
      throw UsageError(fmt::format("the order has rank {} twice", rank));
    seats[rank] = places[place++];
  }
  return seats;
}

void fail_link(const std::string& from, const std::string& to, const Fabric& fabric, Network& network) {
  for (const std::string& name : {from, to}) {
    if (std::ranges::count(fabric.names, name) == 0)
      throw UsageError(fmt::format("{} has no node or switch {}{}", printable(network.name), in_quotes(name),
                                   suggest_vertex(name, fabric)));
  }
  const auto joins = [&](const std::string& a, const std::string& b) {
    return std::minmax(a, b) == std::minmax(from, to);
  };
  if (std::ranges::none_of(fabric.cables, [&](const Fabric::Cable& cable) {
        return joins(fabric.names[cable.a], fabric.names[cable.b]);
      }))
    throw UsageError(fmt::format("{} has no link between {} and {}", printable(network.name), in_quotes(from),
                                 in_quotes(to)));
  const auto changed = std::ranges::find_if(network.changes, [&](const LinkChange& change) {
    return !change.has_failed && joins(change.from, change.to);
  });
  changed != network.changes.end() ? void(changed->has_failed = true)
                                   : network.changes.push_back({from, to, {}, {}, true, {network.name}});
}

std::multiset<std::size_t> sizes_of(const Grouping& groups) {
  std::multiset<std::size_t> sizes;
  for (const std::vector<int>& group : groups) sizes.insert(group.size());
  return sizes;
}

}  // namespace

WorkloadStudy::WorkloadStudy(Workload workload, ChosenNetwork& network, WhatIf what_if)
    : workload_(std::move(workload)),
      what_if_(std::move(what_if)),
      has_nccl_(network.has_nccl()),
      has_model_(!network.name().empty() &&
                 what_if_.has_model.value_or(workload_.chose_by_a_model.value_or(true))) {
  for (const auto& [rank, factor] : what_if_.run.slowdowns) {
    if (rank < 0 || rank >= std::ssize(workload_.ranks))
      throw UsageError(fmt::format("rank {} cannot be slow: the workload has {}", rank,
                                   counted(std::ssize(workload_.ranks), "rank")));
    if (!(factor > 0 && factor <= 1e6))
      throw UsageError(fmt::format("a slow rank's factor is above 0 and at most a million, not {}", factor));
  }
  place_ranks(network);
  choices_ = std::make_unique<GroupChoices>(workload_, *routes_, has_model_);
  if (network.has_nccl()) choices_->use_nccl();
}

/// Ranks that shared a host still do, if the network knows their hosts by name, or has such hosts.
std::optional<std::vector<Seat>> WorkloadStudy::recorded_seats(const Routes& usual) const {
  std::map<std::string, int> numbers;
  std::vector<int> host_of;
  host_of.reserve(workload_.ranks.size());
  for (const Workload::Rank& rank : workload_.ranks)
    host_of.push_back(numbers.try_emplace(rank.host, numbers.size()).first->second);
  if (numbers.contains("") || what_if_.ranks_per_node > 0 || what_if_.is_round_robin ||
      !usual.network().knows_hosts)
    return std::nullopt;
  const Grouping hosts = group_by_number(host_of);
  std::vector<int> named;
  for (const std::vector<int>& host : hosts)
    named.push_back(host_named(usual.network(), workload_.ranks[host[0]].host));
  if (std::ranges::count(named, NetworkModel::kUnknownHost) > 0 && sizes_of(hosts) != sizes_of(usual.hosts()))
    return std::nullopt;
  NetworkModel model = NetworkModel::of(usual);
  model.seat(hosts, named);
  return model.seats;
}

void WorkloadStudy::place_ranks(ChosenNetwork& network) {
  const auto ranks = static_cast<int>(workload_.ranks.size());
  const Routes& usual = network.routes(ranks, what_if_.ranks_per_node, what_if_.is_round_robin);
  Network changed = usual.network();
  for (const auto& [from, to] : what_if_.failed_links) fail_link(from, to, usual.fabric(), changed);
  std::optional<std::vector<Seat>> seats =
      what_if_.order.empty() ? recorded_seats(usual) : in_order(what_if_.order, usual.seats());
  if (!seats && what_if_.is_round_robin) seats = usual.seats();
  routes_ = seats ? std::make_unique<Routes>(std::move(changed), *seats)
                  : std::make_unique<Routes>(std::move(changed), ranks);
}

WorkloadStudy::Result WorkloadStudy::simulate(const std::string& schedules) {
  choices_->use_folder(schedules);
  auto models = std::make_unique<CallModels>(
      workload_, *routes_, [&](const Workload::Call& call) { return choices_->choose(call); });
  WorkloadTimes times = run_workload(workload_, *models, what_if_.run);
  return {std::move(models), std::move(times)};
}

double WorkloadStudy::seconds_with_free_calls() const {
  return run_with_free_calls(workload_, *routes_, what_if_.run).seconds;
}

}  // namespace collc::cli
