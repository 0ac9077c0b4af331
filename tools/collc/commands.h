#pragma once

#include "compiler/cli/program.h"

namespace collc::cli {

ExitCode compile_command(CommandLine& line);
ExitCode synth_command(CommandLine& line);
ExitCode check_command(CommandLine& line);
ExitCode plan_command(CommandLine& line);
ExitCode list_command(CommandLine& line);
ExitCode graph_command(CommandLine& line);
ExitCode export_command(CommandLine& line);
ExitCode waits_command(CommandLine& line);

}  // namespace collc::cli
