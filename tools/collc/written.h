// What the commands that write a file do before and after.
#pragma once

#include "compiler/verify/verify.h"
#include "tools/cli/command_line.h"

namespace collc::cli {

/// Throws UsageError if writing to `output` would destroy `input`, or get in the way of --json.
void check_output(const CommandLine& line, const std::string& input, const std::string& output);

/// Tells what was written, unless that went to standard output itself.
void report_written(const CommandLine& line, const std::string& path, const Schedule& schedule,
                    Verdict verdict);

}  // namespace collc::cli
