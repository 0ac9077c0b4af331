// Checks and times a collective over a range of sizes, as nccl-tests does.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/cli/counts_option.h"
#include "runtime/check/pattern.h"
#include "runtime/harness/job.h"
#include "runtime/harness/stopwatch.h"

namespace collc::cli {

/// What is measured: one schedule, or the automatic choice among several.
class BenchmarkTarget {
 public:
  virtual ~BenchmarkTarget() = default;

  virtual std::string name() const = 0;
  /// Only its blocks count, not its chunks.
  virtual Collective collective() const = 0;
  virtual bool is_uneven() const = 0;
  /// Whether the operator plays any part.
  virtual bool reduces() const = 0;
  virtual std::vector<Placement> placements() const = 0;
  virtual void run(const Call& call, Placement placement) = 0;
  /// What the last `run` used, if that can vary.
  virtual std::string choice() const { return ""; }
};

class SweepOptions {
 public:
  explicit SweepOptions(CommandLine& line);
  SweepOptions(const SweepOptions&) = delete;
  SweepOptions& operator=(const SweepOptions&) = delete;

  /// For each size. `uneven` is null unless the calls are uneven. Throws UsageError.
  std::vector<BlockCounts> counts(const Collective& collective, DataType type,
                                  const Proportions* uneven) const;
  /// Those of `types` and `ops` that go together. Throws UsageError if none do.
  std::vector<std::pair<DataType, ReduceOp>> reductions() const;
  /// All that ranks must agree on.
  std::string spelling() const;

  int iterations = 20;
  int warmups = 5;
  int checks = 1;
  int calls_per_sample = 0;  ///< as `Comparison` has it
  int blocks = 0;
  OverRanks average = OverRanks::most;
  int cycles = 1;
  std::vector<DataType> types{DataType::float32};
  std::vector<ReduceOp> ops{ReduceOp::sum};
  std::string proportions;  ///< as `--counts` has them
  bool versus_mpi = false;
  bool shared_buffers = false;
  bool on_device = false;  ///< ranks may differ in this
  std::string trace_path;

 private:
  void add_nccl_tests_options(CommandLine& line);
  std::vector<std::int64_t> sizes() const;

  std::optional<std::int64_t> min_bytes_;
  std::optional<std::int64_t> max_bytes_;
  std::optional<std::int64_t> size_;
  std::optional<std::int64_t> step_bytes_;
  std::optional<std::int64_t> factor_;
  std::optional<std::size_t> count_;
};

struct Row {
  std::size_t bytes = 0;
  std::size_t count = 0;  ///< of a block; if they are uneven, of a mean one of the largest buffer
  Call call{};
  Placement placement{};
  double seconds = 0;
  std::optional<Mistakes> mistakes{};  ///< none if nothing was checked
  std::optional<double> mpi_seconds{};
  double speedup = 0;  ///< over MPI: the median of the ratios
  std::string choice{};
};

/// Those of `possible` to run unless the user says. An alltoallv would need other counts for the second.
inline std::vector<Placement> default_placements(std::vector<Placement> possible, CollectiveForm form) {
  if (form.kind == CollectiveKind::barrier || form == CollectiveForm{CollectiveKind::alltoall, true})
    possible.resize(1);
  return possible;
}

/// Collective. Prints the table, or JSON, on rank 0.
ExitCode sweep(Job& job, BenchmarkTarget& target, const SweepOptions& options, bool json);

}  // namespace collc::cli
