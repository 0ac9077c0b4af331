// What the commands that write a file do before and after.
#pragma once

#include <nlohmann/json.hpp>

#include "compiler/cli/program.h"
#include "compiler/verify/verify.h"

namespace collc::cli {

/// Files that end in .coll.
enum class Sources : std::uint8_t { are_kept, may_be_written };

/// Throws UsageError if `output` cannot be written, or would get in the way of --json.
void check_output(const CommandLine& line, const std::string& output, Sources sources = Sources::are_kept);

/// Tells what was written, unless that went to standard output itself.
void report_written(const CommandLine& line, const std::string& path, const Schedule& schedule,
                    Verdict verdict, std::string_view more_text = "", const Json& more_json = nullptr);

}  // namespace collc::cli
