#include "compiler/cli/command_line.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>

#include "collc/error.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"

namespace collc::cli {

struct CommandLine::State {
  State(const std::string& name, const std::string& summary) : app(summary, name) {}

  /// The first option that the command does not have, with the nearest that it has.
  std::string complain_of_unknown_option() const {
    std::vector<std::string> known;
    for (const CLI::Option* option : app.get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
      for (const std::string& name : option->get_snames()) known.push_back("-" + name);
    }
    for (const std::string& argument : arguments) {
      if (argument == "--") break;
      if (argument.size() < 2 || argument[0] != '-' ||
          std::isdigit(static_cast<unsigned char>(argument[1])) != 0)
        continue;
      const std::string name =
          argument[1] == '-' ? argument.substr(0, argument.find('=')) : argument.substr(0, 2);
      if (std::ranges::count(known, name) > 0) continue;
      const bool means_ranks = (name == "-n" || name == "--np") && std::ranges::count(known, "--ranks") > 0;
      const bool is_letter = name.size() == 2 && !means_ranks;  // any other letter would be as near
      return fmt::format("there is no option {}{}", printable(name),
                         is_letter ? "" : did_you_mean(means_ranks ? "--ranks" : name, known));
    }
    return "";
  }

  CLI::App app;
  std::vector<std::string> arguments;
  std::map<std::string, std::string> advice;  ///< by the name of an option that the command lacks
  std::map<const CLI::Option*, std::string> suggestions;
  std::string footer;
  std::string later_footer;
};

CommandLine::CommandLine(const std::string& name, const std::string& summary,
                         std::vector<std::string> arguments)
    : state_(std::make_unique<State>(name, summary)) {
  state_->arguments = std::move(arguments);
  state_->app.set_help_flag("-h,--help", "Show this help");
  state_->app.set_version_flag(
      "--version", fmt::format("{} {}", name.substr(0, name.find(' ')), COLLC_VERSION), "Show the version");
  state_->app.add_flag("--json")
      ->description("Print one JSON object, and nothing else, on standard output")
      ->option_text(" ");
  state_->app.get_formatter()->column_width(32);
  state_->app.get_formatter()->label("REQUIRED", "(required)");
}

CommandLine::~CommandLine() = default;

void CommandLine::positional(const std::string& name, std::string& value, const std::string& help) {
  state_->app.add_option(name, value, help)->required()->option_text(" ");
}

void CommandLine::positionals(const std::string& name, std::vector<std::string>& values,
                              const std::string& help, bool required) {
  const auto store = [&values](const CLI::results_t& results) {
    values = results;
    return true;
  };
  state_->app.add_option(name, store, help)
      ->expected(1, CLI::detail::expected_max_vector_size)
      ->allow_extra_args()
      ->required(required)
      ->option_text("...");
}

void CommandLine::flag(const std::string& names, bool& value, const std::string& help) {
  state_->app
      .add_flag_callback(
          names, [&value] { value = true; }, help)
      ->option_text(" ");
}

void CommandLine::option(const std::string& names, const std::string& value_name, const std::string& help,
                         Parser parse) {
  const auto parse_all = [parse = std::move(parse),
                          name = names.substr(names.find("--"))](const CLI::results_t& results) {
    try {
      std::ranges::for_each(results, parse);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", name.substr(0, name.find(',')), error.what()));
    }
    return true;
  };
  state_->app.add_option(names, parse_all, help)->take_all()->type_name(value_name)->option_text(value_name);
}

void CommandLine::text(const std::string& names, const std::string& value_name, std::string& value,
                       const std::string& help) {
  option(names, value_name, help, [&value](const std::string& text) {
    if (text.empty()) throw UsageError("the value is empty");
    value = text;
  });
}

void CommandLine::size(const std::string& names, std::optional<std::int64_t>& value,
                       const std::string& help) {
  option(names, "SIZE", help, [&value](const std::string& text) { value = parse_size(text); });
}

std::int64_t CommandLine::parse_bounded(const std::string& text, std::int64_t least, std::int64_t most) {
  const std::optional<std::int64_t> value = parse_integer(trimmed(text));
  if (value && *value >= least && *value <= most) return *value;
  throw UsageError(
      fmt::format("{} is not a whole number from {} to {}", in_quotes(text), least, with_commas(most)));
}

void CommandLine::require(const std::string& name) {
  CLI::Option* option = state_->app.get_option(name)->required();
  option->description(option->get_description() + " (required)");
}

void CommandLine::exclude(const std::string& name, const std::string& other) {
  state_->app.get_option(name)->excludes(other);
}

bool CommandLine::given(const std::string& name) const { return state_->app.count(name) > 0; }

void CommandLine::suggest_one(const std::string& name, std::string_view value) {
  state_->suggestions[state_->app.get_option(name)] += fmt::format("{}\n", value);
}

void CommandLine::redirect(const std::vector<std::string>& names, const std::string& advice) {
  for (const std::string& name : names) state_->advice[name] = advice;
}

void CommandLine::examples(const std::vector<std::string>& lines) {
  state_->footer = "Examples:";
  for (const std::string& line : lines) state_->footer += "\n  " + line;
}

void CommandLine::append_help(const std::string& text) { state_->later_footer += "\n\n" + text; }

void CommandLine::parse() {
  CLI::App& app = state_->app;
  app.footer(state_->footer + state_->later_footer);
  for (const std::string& argument : state_->arguments) {
    if (argument == "--") break;
    if (argument.starts_with("--values-of="))
      throw HelpText{state_->suggestions[app.get_option_no_throw(argument.substr(argument.find('=') + 1))]};
    if (const auto found = state_->advice.find(argument.substr(0, argument.find('=')));
        found != state_->advice.end())
      throw UsageError(fmt::format("there is no option {}; {}", found->first, found->second));
  }
  try {
    app.parse(std::vector<std::string>(state_->arguments.rbegin(), state_->arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    throw HelpText{app.help()};
  } catch (const CLI::CallForVersion&) {
    throw HelpText{app.version() + "\n"};
  } catch (const CLI::ParseError& error) {
    const std::string unknown = state_->complain_of_unknown_option();
    throw UsageError(fmt::format("{}\nSee `{} --help`.", unknown.empty() ? printable(error.what()) : unknown,
                                 app.get_name()));
  }
}

bool CommandLine::json() const { return std::ranges::count(state_->arguments, "--json") > 0; }

}  // namespace collc::cli
