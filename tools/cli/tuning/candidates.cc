#include "tools/cli/tuning/candidates.h"

#include <fmt/core.h>

#include "compiler/support/text.h"
#include "compiler/synth/design_search.h"
#include "compiler/synth/seeds.h"
#include "sim/tune/simulator_judge.h"
#include "sim/tune/tuner.h"

namespace collc::cli {

Candidates::Candidates(const std::vector<std::string>& spellings, const CompileOptions& options,
                       std::span<const int> other_ranks) {
  for (const std::string& spelling : spellings) {
    if (find_collective(spelling) && !std::filesystem::exists(spelling))
      throw UsageError(fmt::format("to tune one collective, use --collective {}", printable(spelling)));
    if (add_users(spelling, options, other_ranks) >= CollectiveKind::declared)
      throw UsageError(fmt::format("{} is for none of the named collectives", printable(spelling)));
  }
}

CollectiveKind Candidates::add_users(const std::string& spelling, const CompileOptions& options,
                                     std::span<const int> other_ranks) {
  if (!names_xml(spelling)) {
    Algorithm algorithm = find_algorithm(spelling);
    files_.add(algorithm);
    algorithms_[algorithm.kind()].push_back(algorithm);
    return algorithm.kind();
  }
  if (other_ranks.size() > 1) {
    const Schedule schedule = load_unverified(spelling, {});
    if (schedule.rank_count() != options.ranks && std::ranges::count(other_ranks, schedule.rank_count()) > 0)
      return schedule.kind;
  }
  const auto verified = std::make_shared<const VerifiedSchedule>(
      verify_with_progress(load_unverified(spelling, options), options));
  schedules_[verified->schedule.kind].push_back(
      {files_.add(spelling, verified), [verified] { return *verified; }});
  return verified->schedule.kind;
}

std::vector<Entrant> Candidates::entrants(CollectiveKind kind, const CompileOptions& options,
                                          const Routes& routes, const std::vector<std::int64_t>& sizes) {
  std::vector<Algorithm> algorithms = built_ins_to_try(kind, routes.ranks());
  std::ranges::copy(algorithms_[kind], std::back_inserter(algorithms));
  std::vector<Entrant> all = entrants_of(algorithms, options, routes);
  for (const Algorithm& seed : seeds_for({kind, sizes.back(), options}, routes))
    all.push_back({seed.spelling(), [seed, quiet = silent(options)] { return compile(seed, quiet); }, true});
  std::ranges::copy(schedules_[kind], std::back_inserter(all));
  if (routes.network().is_regular() || !is_nccl_collective(kind)) return all;
  // A synthesised schedule is good over a wide range of sizes.
  constexpr std::int64_t kRange = 64;
  for (std::int64_t size = sizes.back(); size >= sizes.front(); size /= kRange) {
    const std::optional<Synthesised> found = best_design({kind, size, options}, routes, SimulatorJudge());
    if (!found) continue;
    const Algorithm algorithm = files_.add(*found, size);
    all.push_back(
        {algorithm.name, [algorithm, quiet = silent(options)] { return compile(algorithm, quiet); }});
  }
  return all;
}

}  // namespace collc::cli
