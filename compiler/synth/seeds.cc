#include "compiler/synth/seeds.h"

#include <fmt/core.h>

#include <cmath>

#include "compiler/synth/design_trials.h"
#include "compiler/synth/program_text.h"
#include "compiler/topology/cuts.h"

namespace collc {
namespace {

/// The groups that the seeds take for hosts: the nodes, or if each has one rank, the lowest level that groups
/// any.
Grouping hosts_of(const CompileOptions& options) {
  const auto has_several = [&](const Grouping& groups) { return std::ssize(groups) < options.ranks; };
  const Grouping nodes =
      options.nodes.empty() ? consecutive_nodes(options.ranks, options.ranks) : options.nodes;
  const std::vector<Grouping> levels = nested_levels(options.ranks, nodes, options.groupings);
  const auto level = std::ranges::find_if(levels, has_several);
  return has_several(nodes) || level == levels.end() ? nodes : *level;
}

/// How many routes to another host it takes to fill the links that leave the first.
int count_nics(const Grouping& hosts, const Routes& routes) {
  const std::array<Routes::Connection, 1> across{{{hosts[0][0], hosts[1][0]}}};
  const Routes::Route route = routes.route(across)[0];
  double rate = kUnlimited;
  for (const int link : route.links) rate = std::min(rate, routes.links()[link].bandwidth);
  const double nics = Cuts(routes, 0, true).cut_round_ranks(hosts[0]).bandwidth / rate;
  return std::isfinite(nics) ? static_cast<int>(std::lround(std::min(nics, 1024.0))) : 1;
}

bool is_for_several_nics(const Algorithm& algorithm) {
  return std::ranges::any_of(algorithm.program->parameters(), [](const Program::Parameter& parameter) {
    return parameter.name == "nics" || parameter.name == "ports";
  });
}

}  // namespace

std::vector<Algorithm> built_ins_to_try(CollectiveKind kind, int ranks) {
  constexpr int kMostRanksToTryAll = 24;
  std::vector<Algorithm> algorithms;
  std::ranges::transform(built_in_names(kind), std::back_inserter(algorithms), built_in_algorithm);
  if (ranks > kMostRanksToTryAll) std::erase_if(algorithms, is_for_several_nics);
  return algorithms;
}

std::vector<Algorithm> seeds_for(const SynthesisRequest& request, const Routes& routes) {
  using enum CollectiveKind;
  // Beyond this, a schedule takes many seconds to compile.
  constexpr double kMostMessages = 1 << 21;
  const Grouping hosts = hosts_of(request.options);
  const int nics = hosts.size() > 1 ? count_nics(hosts, routes) : 0;
  const auto ranks_of_a_host = static_cast<int>(hosts[0].size());
  const int rails = std::min(nics, ranks_of_a_host);
  const double ranks = routes.ranks();
  if (rails < 2 || !is_nccl_collective(request.kind)) return {};
  std::vector<std::string> spellings;
  if (request.kind == allreduce) {
    const int ports = (nics - 1) / ranks_of_a_host + 1;
    const auto add = [&](int pieces, int waves) {
      const std::string spelling =
          fmt::format("allreduce/pipelined_rails:pieces={},ports={},waves={}", pieces * ports, ports, waves);
      if (std::ranges::count(spellings, spelling) == 0) spellings.push_back(spelling);
    };
    const int waves = std::clamp(64 / static_cast<int>(hosts.size()), 1, 8);
    if (routes.network().gpu) {
      // A thread block sends and reduces in turn, so more pieces only keep its link waiting.
      add(1, std::min(waves, 2));
    } else {
      // Where a runtime cuts the call into slices, those are waves too.
      if (routes.network().buffering) add(2, 1);
      add(2, waves);
      if (waves > 2) add(4, waves / 2);
    }
  }
  if (request.kind == alltoall && 3 * rails * ranks * ranks <= kMostMessages) {
    for (const int connections : {routes.network().buffering ? 8 : 1, routes.network().buffering ? 1 : 8})
      spellings.push_back(fmt::format("alltoall/rails:nics={},connections={}", rails, connections));
  }
  if (request.kind != alltoall && !goes_by_paths(request.kind) &&
      rails * ranks * (has_root(request.kind) ? 1 : ranks) * (request.kind == allreduce ? 2 : 1) <=
          kMostMessages)
    spellings.push_back(fmt::format("{}/ring_per_nic:nics={}", name_of(request.kind), rails));
  std::vector<Algorithm> seeds(spellings.size());
  std::ranges::transform(spellings, seeds.begin(), built_in_algorithm);
  return seeds;
}

Synthesised as_synthesised(const Algorithm& built_in, const SynthesisRequest& request, const Routes& routes) {
  return {built_in.spelling(),
          [text = pinned_program_text(built_in, request.options, title_of(request, routes, built_in.name))] {
            return text;
          },
          compile(built_in, silent(request.options)), kUnlimited};
}

}  // namespace collc
