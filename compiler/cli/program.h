// What the programs share: choosing a command, and turning errors into messages and exit codes.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "compiler/cli/command_line.h"

namespace collc::cli {

enum ExitCode : int { kFine = 0, kWrong = 1, kBadUsage = 2, kRunFailed = 3 };

using Json = nlohmann::ordered_json;

struct Command {
  std::string name;  ///< empty for the one that runs when no other is named
  std::string summary;
  std::function<ExitCode(CommandLine&)> run;
};

struct Program {
  std::string name;
  std::string summary;
  std::vector<Command> commands;
  std::vector<std::string> examples{};  ///< for a program whose commands all have names
  std::string see_also{};               ///< for one who asks for a command that it lacks
  /// Under mpirun, all ranks meet an error, but one tells of it.
  std::function<bool()> speaks = [] { return true; };
};

ExitCode run_program(const Program& program, int argc, const char* const* argv);

/// To standard output.
void print(std::string_view text);
void print_json(const Json& object);
/// A line to standard error.
void print_note(std::string_view line);
Json to_json(const std::exception& error);
ExitCode print_error(std::string_view program, const std::exception& error);

}  // namespace collc::cli
