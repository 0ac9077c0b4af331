#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "compiler/language/dataflow.h"
#include "compiler/language/limits.h"
#include "compiler/language/program.h"
#include "compiler/schedule/grouping.h"

namespace collc {

/// What a program is given.
struct EvalOptions {
  int ranks = 1;
  int root = 0;
  Grouping nodes{};                                 ///< the ranks of each host; empty for one host
  std::vector<Grouping> groupings{};                ///< besides hosts, for `levels`
  std::map<std::string, std::string> parameters{};  ///< values are expressions
  std::function<void(std::string_view)> print{};    ///< receives each line of `print`
  Budget budget{};
  /// Hears the least number of a large program's messages before they take memory. It may throw.
  std::function<void(std::int64_t)> on_counted{};
};

/// Runs the program. Throws ScheduleError if it is wrong, and UsageError if the options are.
Dataflow evaluate(const Program& program, const EvalOptions& eval_options);

}  // namespace collc
