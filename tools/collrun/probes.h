// Measures with plain exchanges, never with the collectives that the model will predict.
// Every function is collective, and gives all ranks the same figures.
#pragma once

#include "compiler/catalog.h"
#include "compiler/topology/network.h"
#include "runtime/kernels/kernels.h"
#include "tools/collrun/commands.h"

namespace collc::cli {

class Probes {
 public:
  explicit Probes(Job& job) : job_(job), team_(job.team()) {}

  /// Between rank 0 and `peer`: the latency and the overhead of a message.
  Medium short_messages(int peer);
  /// Between rank 0 and `peer`: also the bandwidth, and a rate limiter's bucket.
  Medium wire(int peer);
  /// With the overhead that a message has while all of these ranks send, each to several others. No two of
  /// them have more than `further` beyond the wire's latency between them.
  Medium under_load(Medium wire, std::span<const int> ranks, double further);
  /// While the other ranks sleep.
  Processor lone_processor();
  /// For the ranks of a host, from within the caches to beyond them.
  std::vector<WorkingSet> working_sets(const std::vector<int>& ranks, const Medium& shared_memory);

  /// Of one call on floats, out of place; `bytes` is the size of a block.
  double seconds_of(const RankSchedule& schedule, std::size_t bytes, std::size_t buffer_bytes,
                    double pause = 0);
  RankSchedule load(const Algorithm& algorithm);

 private:
  RankSchedule load(std::string_view source, std::span<const int> group);
  double bandwidth_of(const RankSchedule& exchange);
  double median_seconds(const std::function<void()>& action, std::span<std::byte> input, double pause);

  Job& job_;
  Team& team_;
};

}  // namespace collc::cli
