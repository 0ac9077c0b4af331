// Plans as JSON. Reading throws UsageError for a file that cannot be read, and MalformedError for bad
// content. What is read may still be unsound: see verify_plan.h.
#pragma once

#include <filesystem>

#include "compiler/mscclpp/plan.h"
#include "compiler/support/text_file.h"

namespace collc::mscclpp {

ExecutionPlan read_plan(const std::filesystem::path& path);
ExecutionPlan parse_plan(const TextFile& file);

/// With a line for each operation. It has no switch channels and no groups of blocks, which no export needs.
std::string to_json(const ExecutionPlan& plan);

}  // namespace collc::mscclpp
