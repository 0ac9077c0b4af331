#pragma once

#include "runtime/harness/job.h"

namespace collc::cli {

ExitCode run_command(Job& job, CommandLine& line);
ExitCode info_command(Job& job, CommandLine& line);
ExitCode calibrate_command(Job& job, CommandLine& line);
ExitCode tune_command(Job& job, CommandLine& line);
ExitCode serve_command(Job& job, CommandLine& line);
ExitCode submit_command(CommandLine& line);

}  // namespace collc::cli
