#include "compiler/select/table.h"

#include <fmt/ranges.h>

#include "compiler/schedule/limits.h"
#include "compiler/support/settings_file.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

constexpr int kTableFormat = 1;

CollectiveKind collective_in(const Settings& row) {
  const std::optional<CollectiveKind> kind = find_collective(row.text("collective"));
  if (!kind)
    row.refuse("collective", fmt::format("{} is none of {}", in_quotes(row.text("collective")),
                                         fmt::join(kCollectiveNames, ", ")));
  return *kind;
}

}  // namespace

TuningTable parse_table(const TextFile& file) {
  const Settings top =
      Settings::parse(file, kTableFormat).allow({"format", "ranks", "network", "choice", "tried"});
  TuningTable table{top.integer("ranks", 1, limits::kRanks), top.has("network") ? top.text("network") : ""};
  for (const Settings& choice : top.tables("choice")) {
    choice.allow({"collective", "min_bytes", "max_bytes", "algorithm"});
    table.choices.push_back({collective_in(choice), choice.has("min_bytes") ? choice.size("min_bytes") : 0,
                             choice.has("max_bytes") ? choice.size("max_bytes") : kAnySize,
                             choice.text("algorithm")});
    if (table.choices.back().min_bytes > table.choices.back().max_bytes)
      choice.refuse("min_bytes", "it is above max_bytes");
  }
  for (const Settings& tried : top.has("tried") ? top.tables("tried") : std::vector<Settings>()) {
    tried.allow({"collective", "smallest", "largest"});
    const TuningTable::Sizes sizes{tried.size("smallest"), tried.size("largest")};
    if (sizes.smallest > sizes.largest) tried.refuse("smallest", "it is above largest");
    table.tried[collective_in(tried)] = sizes;
  }
  return table;
}

std::string to_toml(const TuningTable& table) {
  std::string text = fmt::format(
      "# Written by `collsim tune` or `collrun tune`. Set COLLC_SCHEDULES to this directory to use it.\n"
      "format = {}\nranks = {}\nnetwork = {}\n",
      kTableFormat, table.ranks, toml_string(table.network));
  for (const auto& [collective, min_bytes, max_bytes, algorithm] : table.choices) {
    text += fmt::format("\n[[choice]]\ncollective = \"{}\"\nmin_bytes = {}\n{}algorithm = {}\n",
                        name_of(collective), min_bytes,
                        max_bytes == kAnySize ? "" : fmt::format("max_bytes = {}\n", max_bytes),
                        toml_string(algorithm));
  }
  for (const auto& [collective, sizes] : table.tried) {
    if (sizes.largest == kAnySize) continue;  // which is what no entry means
    text += fmt::format("\n[[tried]]\ncollective = \"{}\"\nsmallest = {}\nlargest = {}\n",
                        name_of(collective), sizes.smallest, sizes.largest);
  }
  return text;
}

}  // namespace collc
