#pragma once

#include "runtime/harness/sweep.h"

namespace collc::cli {

/// nccl-tests' table, line by line as the results come, or one JSON object at the end.
class SweepReport {
 public:
  SweepReport(const BenchmarkTarget& target, const SweepOptions& options, const Hosts& hosts, bool json);

  void begin() const;
  /// One size, in each placement.
  void add(const std::vector<Row>& rows);
  void end() const;

 private:
  std::string_view collective_name() const;
  std::string cells(const Row& row) const;
  void end_table() const;
  void end_json() const;

  const BenchmarkTarget& target_;
  const SweepOptions& options_;
  const Hosts& hosts_;
  Collective collective_;
  bool json_;
  std::vector<Row> rows_;
  Mistakes mistakes_;
  std::vector<double> speedups_;
};

}  // namespace collc::cli
