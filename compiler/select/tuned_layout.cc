#include "compiler/select/tuned_layout.h"

#include <fmt/core.h>

#include <map>

#include "compiler/support/hash.h"
#include "compiler/support/text.h"
#include "compiler/topology/levels.h"

namespace collc {
namespace {

std::vector<Grouping> further_levels(const Grouping& hosts, const std::vector<Grouping>& groupings) {
  std::vector<Grouping> levels =
      nested_levels(static_cast<int>(group_numbers(hosts).size()), hosts, groupings);
  std::erase_if(levels, [&](const Grouping& level) { return level.size() == 1 || level == hosts; });
  return levels;
}

/// The job's levels, if the table knows all its hosts by name. Otherwise they are taken to be in its order.
std::vector<Grouping> levels_by_names(const TunedLayout& tuned, const JobLayout& job) {
  std::map<std::uint64_t, std::size_t> tuned_host_of;
  for (std::size_t host = 0; host < tuned.host_names.size(); ++host)
    tuned_host_of[static_cast<std::uint32_t>(hash_of_host_name(tuned.host_names[host]))] = host;
  const auto is_known = [&](std::uint64_t name) { return tuned_host_of.contains(name); };
  if (tuned_host_of.empty() || tuned_host_of.size() != job.host_names.size() ||
      !std::ranges::all_of(job.host_names, is_known))
    return tuned.groupings;
  std::vector<Grouping> levels;
  for (const Grouping& level : tuned.groupings) {
    const std::vector<int> tuned_numbers = group_numbers(level);
    std::vector<int> numbers(tuned_numbers.size());
    for (std::size_t host = 0; host < job.host_names.size(); ++host) {
      const std::vector<int>& tuned_ranks = tuned.hosts[tuned_host_of[job.host_names[host]]];
      for (std::size_t position = 0; const int rank : job.nodes[host])
        numbers[rank] = tuned_numbers[tuned_ranks[position++ % tuned_ranks.size()]];
    }
    levels.push_back(group_by_number(numbers));
  }
  return levels;
}

}  // namespace

TunedLayout TunedLayout::of(Grouping hosts, const NetworkModel& model) {
  TunedLayout layout{std::move(hosts)};
  if (!model.network) return layout;
  const Routes routes(*model.network, model.seats);
  layout.groupings = further_levels(layout.hosts, groupings_of(routes));
  layout.bandwidth_delay = routes.bandwidth_delay();
  if (layout.groupings.empty() || !std::holds_alternative<LinkList>(model.network->topology)) return layout;
  for (const std::vector<int>& host : layout.hosts)
    layout.host_names.push_back(routes.fabric().names[routes.nodes()[host[0]]]);
  return layout;
}

std::string TunedLayout::difference_from(const JobLayout& job, const NetworkModel& model) const {
  if (hosts.size() != job.nodes.size())
    return fmt::format("it is for {}", counted(std::ssize(hosts), "host"));
  if (hosts != job.nodes) return "it is for another placement of the ranks on their hosts";
  if (groupings.empty()) return "";
  const std::vector<Grouping> levels =
      model.network ? further_levels(hosts, model.groupings()) : levels_by_names(*this, job);
  return levels == groupings ? "" : "it is for hosts that lie otherwise in the network";
}

}  // namespace collc
