#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "compiler/catalog.h"
#include "tools/collc/commands.h"

namespace collc::cli {
namespace {

std::vector<std::string> names_for(const std::vector<std::string>& collectives) {
  if (collectives.empty()) return built_in_names();
  std::vector<std::string> names;
  for (const std::string& collective : collectives)
    std::ranges::copy(built_in_names(parse_form(collective).kind), std::back_inserter(names));
  return names;
}

}  // namespace

ExitCode list_command(CommandLine& line) {
  std::string shown;
  std::vector<std::string> collectives;
  line.positionals("COLLECTIVE", collectives, "List only the algorithms for these", false);
  line.text("--source", "NAME", shown, "Print that algorithm's program, to read or to start from");
  line.examples({"collc list allreduce", "collc list --source allreduce/ring > mine.coll"});
  line.parse();

  if (!shown.empty()) {
    const std::string text = built_in_algorithm(shown).program->main().source.text;
    line.json() ? print_json({{"name", shown}, {"source", text}}) : print(text);
    return kFine;
  }

  Json algorithms = Json::array();
  std::string table;
  for (const std::string& name : names_for(collectives)) {
    const std::shared_ptr<const collc::Program> program = built_in_algorithm(name).program;
    Json parameters = Json::object();
    std::vector<std::string> settings;
    for (const auto& [parameter, fallback] : program->parameters()) {
      parameters[parameter] = fallback;
      settings.push_back(fmt::format("{}={}", parameter, fallback));
    }
    algorithms.push_back({{"name", name},
                          {"collective", program->algorithm().collective},
                          {"summary", program->summary()},
                          {"parameters", parameters}});
    table += fmt::format("{:<34}{}{}\n", name, program->summary(),
                         settings.empty() ? "" : fmt::format(" ({})", fmt::join(settings, ", ")));
  }
  line.json() ? print_json({{"algorithms", algorithms}}) : print(table);
  return kFine;
}

}  // namespace collc::cli
