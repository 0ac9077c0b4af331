// Chakra execution traces: a file for each rank, PREFIX.RANK.et. All this throws UsageError.
#pragma once

#include <filesystem>
#include <map>

#include "sim/trace/rank_trace.h"
#include "sim/trace/trace_options.h"

namespace collc {

using NamedGroups = std::map<std::string, std::vector<int>>;

/// A JSON object from each group's name to its ranks.
NamedGroups read_groups(const std::filesystem::path& path);

RankTrace read_chakra(const std::filesystem::path& path, int rank, const NamedGroups& groups,
                      const TraceOptions& options);

/// Writes a trace for each rank, and the groups to PREFIX.json. Its calls must be even, and of kinds that
/// Chakra has.
void write_chakra(const Workload& workload, const std::string& prefix);

}  // namespace collc
