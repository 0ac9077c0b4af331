// What competes for the rows of one table: the built-in algorithms, the user's files, and what synthesis
// finds.
#pragma once

#include "sim/tune/race.h"
#include "tools/cli/tuning/table_directory.h"

namespace collc::cli {

class Candidates {
 public:
  /// Reads the user's files. XML for one of the `other_ranks` is left for its own table.
  Candidates(const std::vector<std::string>& spellings, const CompileOptions& options,
             std::span<const int> other_ranks);

  /// The sizes rise.
  std::vector<Entrant> entrants(CollectiveKind kind, const CompileOptions& options, const Routes& routes,
                                const std::vector<std::int64_t>& sizes);
  const TableDirectory& files() const { return files_; }

 private:
  CollectiveKind add_users(const std::string& spelling, const CompileOptions& options,
                           std::span<const int> other_ranks);

  TableDirectory files_;
  std::map<CollectiveKind, std::vector<Algorithm>> algorithms_;
  std::map<CollectiveKind, std::vector<Entrant>> schedules_;
};

}  // namespace collc::cli
