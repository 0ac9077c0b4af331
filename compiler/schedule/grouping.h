#pragma once

#include <vector>

namespace collc {

/// All ranks in groups, such as hosts or racks. Each rank is in one.
using Grouping = std::vector<std::vector<int>>;

/// Groups of `ranks_per_node` consecutive ranks; the last may have fewer.
Grouping consecutive_nodes(int ranks, int ranks_per_node);

/// The ranks dealt out to so many groups in turn.
Grouping round_robin_nodes(int ranks, int nodes);
/// By rank, the number of its group.
std::vector<int> group_numbers(const Grouping& grouping);
/// The groups that these numbers, by rank, describe, in the order of their first ranks.
Grouping group_by_number(const std::vector<int>& numbers);

/// The distinct groupings from the innermost outward, ending with one group of all ranks. Groups that do not
/// nest with the nodes or with each other are left out, as are single ranks that are not nodes.
std::vector<Grouping> nested_levels(int ranks, const Grouping& nodes, const std::vector<Grouping>& others);

}  // namespace collc
