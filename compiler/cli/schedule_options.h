#pragma once

#include "compiler/cli/command_line.h"
#include "compiler/cli/progress.h"
#include "compiler/compile.h"

namespace collc::cli {

inline constexpr const char* kScheduleHelp =
    "An XML file, a directory of rank files, a .coll file or a built-in algorithm";

inline constexpr const char* kScheduleOrPlanHelp =
    "An XML file, a directory of rank files, an MSCCL++ plan, a .coll file or a built-in algorithm";

/// The options that turn an algorithm into a schedule, spelled alike by every command.
class ScheduleOptions {
 public:
  struct Offers {
    bool ranks = true;         ///< under mpirun, the ranks and their hosts are facts, not options
    bool parameters = true;    ///< --set, --levels and --instances
    bool xml = true;           ///< --as
    bool rank_counts = false;  ///< --ranks takes a list
    bool call = true;          ///< --root and the placements
  };

  explicit ScheduleOptions(CommandLine& line) : ScheduleOptions(line, {}) {}
  ScheduleOptions(CommandLine& line, Offers offers);
  ScheduleOptions(const ScheduleOptions&) = delete;
  ScheduleOptions& operator=(const ScheduleOptions&) = delete;

  /// `ranks` counts unless --ranks has given one number.
  CompileOptions compile_options(Progress* progress, int ranks = 0) const;
  /// The groupings of --levels.
  std::vector<Grouping> groupings(int ranks, const Grouping& nodes) const;
  /// XML is taken for the collective, root and placements given, whatever it says. Nothing is verified.
  Schedule load(const std::string& schedule, const CompileOptions& options) const;

  int ranks() const { return ranks_; }
  const std::vector<int>& rank_counts() const { return rank_counts_; }
  bool is_round_robin() const { return is_round_robin_; }
  int ranks_per_node() const { return ranks_per_node_; }
  std::optional<int> root() const { return root_; }
  std::optional<CollectiveForm> form() const { return form_; }
  bool sets_parameters() const { return !assignments_.empty() || instances_ != 1; }
  /// The placements that were asked for; empty if neither was.
  std::vector<Placement> placements() const;

 private:
  int ranks_ = 0;
  std::vector<int> rank_counts_;
  int ranks_per_node_ = 0;
  bool is_round_robin_ = false;
  std::vector<int> group_sizes_;
  std::optional<int> root_;
  std::optional<CollectiveForm> form_;
  int instances_ = 1;
  bool in_place_ = false;
  bool out_of_place_ = false;
  std::vector<std::string> assignments_;
};

/// "allreduce on 8 ranks, out of place".
std::string describe(const Schedule& schedule);

}  // namespace collc::cli
