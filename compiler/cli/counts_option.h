#pragma once

#include "compiler/cli/command_line.h"
#include "compiler/schedule/block_counts.h"
#include "compiler/schedule/schedule.h"

namespace collc::cli {

/// `--counts`: the proportions of the blocks of an uneven call.
class Proportions {
 public:
  /// `spelling` is even, random, skewed or a CSV file; an empty one is even. An alltoallv in place needs them
  /// `symmetric`. Throws UsageError, also if the collective has no uneven form.
  Proportions(const std::string& spelling, const Collective& collective, bool symmetric);
  /// As if from a file.
  Proportions(const std::vector<std::size_t>& counts, const Collective& collective);
  /// For the schedule's first placement. It must be complete, and able to serve uneven counts.
  static Proportions for_schedule(const std::string& spelling, const Schedule& schedule);

  /// A file's own counts.
  const std::optional<BlockCounts>& as_written() const { return as_written_; }
  /// So that the largest buffer has at most this many elements.
  BlockCounts for_largest_buffer(std::size_t elements) const;
  BlockCounts for_mean_block(std::size_t elements) const;
  /// For ranks to compare.
  std::uint64_t hash() const;

 private:
  BlockCounts scaled(std::size_t by, std::size_t over) const;

  Collective collective_;
  std::vector<std::size_t> weights_;
  std::optional<BlockCounts> as_written_;
};

/// Throws UsageError unless the collective has one.
void require_uneven_form(std::string_view name, CollectiveKind kind);
/// Throws UsageError unless it can. A complete schedule's header is enough to tell.
void require_serves_uneven(const Schedule& schedule);

/// `spelling` stays empty unless the option is given.
void add_counts_option(CommandLine& line, std::string& spelling);

}  // namespace collc::cli
