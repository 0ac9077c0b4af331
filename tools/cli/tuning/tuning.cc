#include "tools/cli/tuning/tuning.h"

#include <nlohmann/json.hpp>

#include "compiler/cli/program.h"
#include "compiler/support/text.h"
#include "compiler/synth/design_search.h"
#include "sim/tune/simulator_judge.h"
#include "sim/tune/tuner.h"

namespace collc::cli {

Tuning::Tuning(CommandLine& line) : line_(line), range_(line) {
  line.positionals(
      "ALGORITHM", spellings_,
      "Your own .coll or XML files, to compete with the built-in ones; mine.coll:pieces=4 fixes a parameter",
      false);
  line.text("-o,--output", "DIR", directory_, "The directory for the table");
  line.option("--collective", "NAME", "Tune only this one; may be repeated",
              [this](const std::string& name) { wanted_.insert(parse_collective(name)); });
  line.suggest("--collective", kCollectiveNames);
  line.redirect({"--set"}, "fix a parameter as in mine.coll:pieces=4");
  line.require("--output");
}

void Tuning::load(const CompileOptions& options, const Routes& routes) {
  options_ = &options;
  routes_ = &routes;
  sizes();  // so that its errors come before any work
  for (const std::string& name : built_in_names()) add(built_in_algorithm(name));
  for (const std::string& spelling : spellings_) {
    if (find_collective(spelling) && !std::filesystem::exists(spelling))
      throw UsageError(fmt::format("to tune one collective, use --collective {}", printable(spelling)));
    if (add_users(spelling) >= CollectiveKind::declared)
      throw UsageError(fmt::format("{} is for none of the named collectives", printable(spelling)));
  }
}

CollectiveKind Tuning::add(Algorithm algorithm) {
  const CollectiveKind kind = algorithm.kind();
  algorithms_[kind].push_back(std::move(algorithm));
  return kind;
}

CollectiveKind Tuning::add_users(const std::string& spelling) {
  if (!names_xml(spelling)) {
    Algorithm algorithm = find_algorithm(spelling);
    files_.add(algorithm);
    return add(std::move(algorithm));
  }
  const auto verified = std::make_shared<const VerifiedSchedule>(
      verify_with_progress(load_unverified(spelling, *options_), *options_));
  schedules_[verified->schedule.kind].push_back(
      {files_.add(spelling, verified), [verified] { return *verified; }});
  return verified->schedule.kind;
}

std::vector<CollectiveKind> Tuning::collectives() const {
  std::vector<CollectiveKind> kinds(wanted_.begin(), wanted_.end());
  for (std::size_t i = 0; wanted_.empty() && i < kCollectiveNames.size(); ++i)
    kinds.push_back(static_cast<CollectiveKind>(i));
  return kinds;
}

std::vector<Entrant> Tuning::entrants(CollectiveKind kind) {
  std::vector<Entrant> all = entrants_of(algorithms_[kind], *options_, *routes_);
  std::ranges::copy(schedules_[kind], std::back_inserter(all));
  if (routes_->network().is_regular() || !is_nccl_collective(kind)) return all;
  // A synthesised schedule is good over a wide range of sizes.
  constexpr std::int64_t kRange = 64;
  for (std::int64_t size = sizes().back(); size >= sizes().front(); size /= kRange) {
    const std::optional<Synthesised> found = best_design({kind, size, *options_}, *routes_, SimulatorJudge());
    if (!found) continue;
    const Algorithm algorithm = files_.add(*found, size);
    all.push_back(
        {algorithm.name, [algorithm, options = silent(*options_)] { return compile(algorithm, options); }});
  }
  return all;
}

void Tuning::write(TuningTable& table) const {
  for (const CollectiveKind kind : collectives()) {
    if (kind != CollectiveKind::barrier) table.tried[kind] = {sizes().front(), sizes().back()};
  }
  files_.write(directory_, table);
}

void Tuning::report(const TuningTable& table) const {
  const std::filesystem::path path = std::filesystem::path(directory_) / table.file_name();
  Json choices = Json::array();
  std::string text;
  for (const auto& [collective, min_bytes, max_bytes, algorithm] : table.choices) {
    choices.push_back({{"collective", name_of(collective)},
                       {"min_bytes", min_bytes},
                       {"max_bytes", max_bytes == kAnySize ? Json() : Json(max_bytes)},
                       {"algorithm", algorithm}});
    text += fmt::format("{:<15} from {:>9}  {}\n", min_bytes == 0 ? name_of(collective) : "",
                        format_size(static_cast<double>(min_bytes)), printable(algorithm));
  }
  line_.json() ? print_json({{"output", path.string()}, {"ranks", table.ranks}, {"choices", choices}})
               : print(fmt::format("{}\nWrote {}. Use it with COLLC_SCHEDULES={}\n", text,
                                   printable(path.string()), printable(path.parent_path().string())));
}

}  // namespace collc::cli
