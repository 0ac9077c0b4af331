// What `collsim tune` and `collrun tune` share: their options, the candidates, and the table.
#pragma once

#include <set>

#include "compiler/cli/size_range.h"
#include "sim/tune/race.h"
#include "tools/cli/tuning/table_directory.h"

namespace collc::cli {

class Tuning {
 public:
  explicit Tuning(CommandLine& line);

  /// Reads the built-in algorithms and the user's files. The arguments must outlive it.
  void load(const CompileOptions& options, const Routes& routes);
  /// To fail before long work.
  void require_writable(const TuningTable& table) const {
    TableDirectory::require_writable(directory_, table);
  }

  std::vector<CollectiveKind> collectives() const;
  std::vector<std::int64_t> sizes() const { return range_.sizes(); }
  std::vector<Entrant> entrants(CollectiveKind kind);

  /// It may rename the files that the table names.
  void write(TuningTable& table) const;
  void report(const TuningTable& table) const;

 private:
  CollectiveKind add(Algorithm algorithm);
  CollectiveKind add_users(const std::string& spelling);

  CommandLine& line_;
  std::vector<std::string> spellings_;
  std::string directory_;
  std::set<CollectiveKind> wanted_;
  SizeRange range_;
  const CompileOptions* options_ = nullptr;
  const Routes* routes_ = nullptr;
  TableDirectory files_;
  std::map<CollectiveKind, std::vector<Algorithm>> algorithms_;
  std::map<CollectiveKind, std::vector<Entrant>> schedules_;
};

}  // namespace collc::cli
