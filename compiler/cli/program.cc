#include "compiler/cli/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "collc/error.h"
#include "compiler/support/command_files.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text.h"

namespace collc::cli {
namespace {

std::string list_commands(const Program& program) {
  std::string text = "Commands (each has its own --help):";
  for (const Command& command : program.commands) {
    if (!command.name.empty()) text += fmt::format("\n  {:<12}{}", command.name, command.summary);
  }
  return text;
}

std::string nearest_command(const Program& program, const std::string& word) {
  std::vector<std::string> names(program.commands.size());
  std::ranges::transform(program.commands, names.begin(), &Command::name);
  return did_you_mean(word, names);
}

bool is_misspelt_command(const Program& program, const std::string& word) {
  std::error_code ignored;
  return !word.empty() && !word.starts_with('-') && !nearest_command(program, word).empty() &&
         !std::filesystem::exists(word, ignored);
}

/// For a program that needs a command, and was given none that it has.
[[noreturn]] void refuse_command(const Program& program, CommandLine& line, const std::string& first) {
  line.examples(program.examples);
  if (first.starts_with('-')) line.parse();
  const bool named = !first.empty() && !first.starts_with('-');
  throw UsageError(fmt::format(
      "{}\n{}{}",
      named ? fmt::format("there is no command {}{}", in_quotes(first), nearest_command(program, first))
            : "a command is needed",
      list_commands(program), program.see_also.empty() ? "" : "\n" + program.see_also));
}

bool is_out_of_memory(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
         dynamic_cast<const std::length_error*>(&error) != nullptr;
}

ExitCode exit_code_for(const std::exception& error) {
  if (dynamic_cast<const ScheduleError*>(&error) != nullptr) return kWrong;
  const bool is_usage = dynamic_cast<const UsageError*>(&error) != nullptr ||
                        dynamic_cast<const std::filesystem::filesystem_error*>(&error) != nullptr;
  return is_usage ? kBadUsage : kRunFailed;
}

std::string spell(const Json& object) {
  return object.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string message_of(const std::exception& error) {
  return is_out_of_memory(error) ? "out of memory" : error.what();
}

/// Some destructors allocate, such as that of a JSON value. No `catch` sees it if they run out of memory.
void report_uncaught_lack_of_memory(std::string_view program) {
  static const std::string line = fmt::format("{}: error: out of memory\n", program);
  static const std::terminate_handler earlier = std::set_terminate([] {
    try {
      if (std::current_exception()) throw;
    } catch (const std::bad_alloc& error) {
      write_all(STDERR_FILENO, line);
      std::_Exit(exit_code_for(error));
    } catch (...) {
      earlier();
    }
    earlier();
  });
}

}  // namespace

void print(std::string_view text) { write_file("-", text); }

void print_json(const Json& object) { print(spell(object)); }

// If this fails, there is nowhere left to say so.
void print_note(std::string_view line) { write_all(STDERR_FILENO, fmt::format("{}\n", line)); }

Json to_json(const std::exception& error) {
  return {{"error", message_of(error)}, {"exit_code", exit_code_for(error)}};
}

ExitCode print_error(std::string_view program, const std::exception& error) {
  const std::string message = message_of(error);
  // A located error names its file first, so that editors can jump to it.
  const bool is_located = message.substr(0, message.find('\n')).find(": error: ") != std::string::npos;
  print_note(is_located ? message : fmt::format("{}: error: {}", program, message));
  return exit_code_for(error);
}

ExitCode run_program(const Program& program, int argc, const char* const* argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // the write fails instead, and the error names the file
  report_uncaught_lack_of_memory(program.name);
  std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() > 1 && arguments[0] == "--json") std::swap(arguments[0], arguments[1]);
  const std::string first = arguments.empty() ? "" : arguments[0];
  auto command = std::ranges::find(program.commands, first, &Command::name);
  const bool is_named = command != program.commands.end() && !first.empty();
  if (is_named) {
    arguments.erase(arguments.begin());
  } else {
    command = std::ranges::find(program.commands, "", &Command::name);
  }

  CommandLine line(is_named ? program.name + " " + first : program.name,
                   is_named ? command->summary : program.summary, arguments);
  if (!is_named && program.commands.size() > 1) line.append_help(list_commands(program));
  const CommandFiles files;
  try {
    if (command == program.commands.end() || (!is_named && is_misspelt_command(program, first)))
      refuse_command(program, line, first);
    return command->run(line);
  } catch (const HelpText& help) {
    if (program.speaks()) std::fputs(help.text.c_str(), stdout);
    return kFine;
  } catch (const std::exception& error) {
    if (!program.speaks()) return exit_code_for(error);
    if (line.json()) std::fputs(spell(to_json(error)).c_str(), stdout);
    return print_error(program.name, error);
  }
}

}  // namespace collc::cli
