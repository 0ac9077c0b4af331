// Runs all of a workload's computations and calls in one simulation.
#pragma once

#include "sim/workload/call_models.h"

namespace collc {

struct WorkloadTimes {
  static constexpr double kNever = -1;

  struct Span {
    double begin = kNever;
    double end = kNever;
  };

  double seconds = 0;
  std::vector<Span> spans;  ///< by activity
  std::vector<int> causes;  ///< by activity: the one of its rank whose end let it begin, or kNone
  std::vector<double> link_bytes;
  std::int64_t outlined_meetings = 0;
};

struct WorkloadOptions {
  /// The cheapest calls are followed message by message, up to so many pieces of work: a few seconds' worth.
  double most_pieces = 2e7;
  std::map<int, double> slowdowns{};  ///< of computations, by rank
};

/// Running throws ScheduleError, which names ranks and calls, if the workload cannot finish.
WorkloadTimes run_workload(const Workload& workload, CallModels& models, const WorkloadOptions& options = {});
/// With calls that take no time once the ranks that they need have come.
WorkloadTimes run_with_free_calls(const Workload& workload, const Routes& routes,
                                  const WorkloadOptions& options = {});

}  // namespace collc
