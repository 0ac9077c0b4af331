// What the commands that write a file do before and after.
#pragma once

#include <nlohmann/json.hpp>

#include "compiler/cli/program.h"
#include "compiler/mscclpp/plan.h"
#include "compiler/verify/verify.h"

namespace collc::cli {

/// Files that end in .coll.
enum class Sources : std::uint8_t { are_kept, may_be_written };

/// Throws UsageError if `output` cannot be written, or would get in the way of --json.
void check_output(const CommandLine& line, const std::string& output, Sources sources = Sources::are_kept);

/// What a file holds, or shows.
struct Written {
  static Written of(const Schedule& schedule, Verdict verdict);
  static Written of(const mscclpp::ExecutionPlan& plan, Verdict verdict);

  std::string description;
  std::string collective;
  int ranks;
  std::int64_t steps;
  Verdict verdict;
};

/// Tells that, unless it went to standard output itself.
void report_written(const CommandLine& line, const std::string& path, const Written& written,
                    std::string_view more_text = "", const Json& more_json = nullptr);

}  // namespace collc::cli
