// The toolchain as the Python package asks for it: JSON in, and JSON out. It knows nothing of Python.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "compiler/cli/program.h"
#include "compiler/compile.h"
#include "compiler/export/mscclpp_plan.h"

namespace collc::python {

/// What a `collc.Schedule` holds.
struct Compiled {
  static constexpr const char* kCapsuleName = "collc.schedule";

  VerifiedSchedule verified;
  bool is_as_written = false;                    ///< GPUs run it with just its lanes and its protocol
  std::optional<PlanOptions> plan{};             ///< if it was synthesised for MSCCL++
  std::vector<std::filesystem::path> sources{};  ///< the files that it was made from, which saving it spares
};

struct ToolchainRequest {
  std::string function;
  cli::Json arguments;
  std::shared_ptr<Compiled> schedule;  ///< in place of the argument "algorithm"
  Listener on_note;
  Listener on_stage;  ///< it may throw, which ends the work
};

struct ToolchainReply {
  cli::Json result;
  std::shared_ptr<Compiled> schedule{};
};

ToolchainReply serve(const ToolchainRequest& request);

}  // namespace collc::python
