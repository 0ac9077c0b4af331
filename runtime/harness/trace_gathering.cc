#include "runtime/harness/trace_gathering.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "compiler/support/clock.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "runtime/harness/stopwatch.h"

namespace collc::cli {
namespace {

/// Each host's clock minus rank 0's. No rank leaves a barrier before all have entered it, which bounds the
/// difference from both sides; we take the middle of the tightest bounds. Ranks of one host share a clock.
std::vector<double> clock_offsets(Job& job) {
  constexpr int kBarriers = 32;
  std::vector<double> times{clock_seconds()};
  for (int i = 0; i < kBarriers; ++i) {
    job.team().barrier();
    times.push_back(clock_seconds());
  }
  const std::vector<std::string> all = job.ranks().allgather(as_bytes(times));
  const std::vector<double> reference = from_bytes<double>(all[0]);
  std::vector<double> offsets;
  for (const std::vector<int>& node : job.team().hosts().nodes) {
    const std::vector<double> theirs = from_bytes<double>(all[node[0]]);
    double least = -std::numeric_limits<double>::infinity();
    double most = std::numeric_limits<double>::infinity();
    for (int i = 0; i < kBarriers; ++i) {
      least = std::max(least, theirs[i] - reference[i + 1]);
      most = std::min(most, theirs[i + 1] - reference[i]);
    }
    offsets.push_back(least <= 0 && most >= 0 ? 0 : (least + most) / 2);
  }
  return offsets;
}

}  // namespace

void write_trace(Job& job, Tracer& tracer, const std::string& path, std::string_view title) {
  const double offset = clock_offsets(job)[job.team().hosts().node_of[job.rank()]];
  for (TraceEvent& event : tracer.events()) {
    event.begin -= offset;
    event.end -= offset;
  }
  std::vector<TraceEvent> events;
  for (const std::string& bytes : job.mpi().gather(as_bytes(tracer.events()))) {
    std::ranges::copy(from_bytes<TraceEvent>(bytes), std::back_inserter(events));
  }
  job.require_no_input(path);  // ranks read some schedules only when a call needs them
  job.ranks().agree_on_success([&] {
    if (job.rank() != 0) return;
    write_file(path, chrome_trace(events, title));
    if (tracer.dropped() > 0)
      print_note(
          fmt::format("warning: the trace stops after {} of a rank", counted(Tracer::kMostEvents, "event")));
  });
}

}  // namespace collc::cli
