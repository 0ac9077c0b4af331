// What Slurm's files say, in whichever form, and the cables that follow from it.
#pragma once

#include "compiler/topology/import/foreign_file.h"

namespace collc::importing {

/// A block is taken to be a switch.
struct SlurmSwitch {
  int line = 0;
  std::string name{};
  bool is_block = false;
  std::vector<std::string> nodes{};
  std::vector<std::string> switches{};
  std::optional<double> rate{};   ///< a LinkSpeed with a unit
  std::optional<double> speed{};  ///< one without
};

/// Of a hostlist, such as "n[1-4],m7": each once, in natural order.
std::vector<std::string> names_in_hostlist(const ForeignFile& file, int line, std::string_view hostlist);

class SlurmSwitches {
 public:
  explicit SlurmSwitches(ForeignFile& file) : file_(file) {}

  bool empty() const { return switches_.empty(); }
  /// Refuses a name too many.
  void add(SlurmSwitch added);
  LinkList wire_up() const;

 private:
  ForeignFile& file_;
  std::vector<SlurmSwitch> switches_;
  std::size_t names_ = 0;
};

}  // namespace collc::importing
