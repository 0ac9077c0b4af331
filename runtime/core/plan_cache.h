#pragma once

#include "compiler/support/hash.h"
#include "runtime/core/lru_cache.h"
#include "runtime/planner/planner.h"
#include "runtime/transport/hosts.h"

namespace collc {

/// The plans of one rank in teams of one shape. A shape is which ranks share a host, socket or cache, and
/// where a network model has the hosts. So a duplicate of a communicator plans nothing.
class PlanCache : public Planner {
 public:
  /// One plan serves every count and type, so a program needs few. Only roots can make them many.
  static constexpr std::size_t kMostPlans = 128;

  PlanCache(const Hosts& hosts, HostGroup host, ScheduleFolder::Pointer folder = nullptr,
            const NetworkModel& model = {})
      : Planner({hosts.nodes, hosts.any_oversubscribed, hosts.groupings()}, std::move(host),
                std::move(folder), model) {}

  /// It is the same for arguments that make the same cache.
  static std::uint64_t identify(const Hosts& hosts, int rank, const ScheduleFolder* folder,
                                const NetworkModel& model = {}) {
    std::uint64_t hash = folder != nullptr ? hash_text(folder->hash(), folder->directory().string()) : 0;
    hash = hash_with(hash, rank, hosts.any_oversubscribed, model.hash);
    for (const int node : hosts.node_of) hash = hash_with(hash, node);
    for (const ProcessorGroups groups : hosts.groups_of) hash = hash_with(hash, groups.cache, groups.socket);
    for (const int host : model.hosts) hash = hash_with(hash, host);
    return hash;
  }

  std::size_t size() const { return plans_.size(); }

  /// As `make`.
  std::shared_ptr<const Plan> plan(const Key& key) {
    const auto* known = plans_.find(key);
    return known != nullptr ? *known : plans_.insert(key, make(key));
  }

 private:
  LruCache<Key, std::shared_ptr<const Plan>> plans_{kMostPlans};
};

}  // namespace collc
