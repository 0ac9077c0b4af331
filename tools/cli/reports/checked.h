// A schedule's verdict, for `collc check` and the Python package.
#pragma once

#include "compiler/cli/program.h"
#include "compiler/export/gpu_target.h"
#include "compiler/language/source.h"

namespace collc::cli {

struct Checked {
  std::string spelling;
  std::optional<Schedule> schedule{};  ///< none if it could not be read
  Report report{};

  /// Of the size, which is the larger of input and output.
  double share_of(std::int64_t chunks) const { return static_cast<double>(chunks) / schedule->loop_chunks; }
};

/// With a target, XML is judged as it is, and an algorithm as `compile --target` would write it.
Checked check_schedule(const std::string& spelling, const std::function<Schedule()>& load, bool is_xml,
                       const GpuTarget* target);

Report report_of(const MalformedError& error);

/// The fields that every check has.
Json verdict_json(const std::string& spelling, const Report& report);
Json to_json(const Checked& checked, const GpuTarget* target);
/// A program that does not compile has a verdict too.
Json to_json(const std::string& spelling, const ProgramError& error, const GpuTarget* target);

}  // namespace collc::cli
