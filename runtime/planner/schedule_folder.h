// A user's folder of schedules, as it was when it was read. A job makes communicators of any size at any
// time, and their ranks must all find the same, wherever they are by then and whatever has become of the
// folder. So nothing here looks at the file system again.
#pragma once

#include <map>
#include <set>
#include <variant>

#include "compiler/catalog.h"
#include "compiler/select/table.h"
#include "runtime/planner/handover.h"
#include "runtime/planner/rank_schedule.h"

namespace collc {

class ScheduleFolder {
 public:
  using Pointer = std::shared_ptr<const ScheduleFolder>;

  /// It is parsed only for a communicator that is made, since it may be large.
  struct Xml {
    std::filesystem::path path;
  };
  /// A fault counts only for the communicators that would use the file.
  using Source = std::variant<Xml, Algorithm, std::exception_ptr>;
  struct Table {
    TuningTable table;
    std::vector<Source> sources;  ///< by row
  };
  struct Entry {
    std::filesystem::path path;
    std::variant<Source, Table> content;
    bool is_named_so;  ///< as in `FolderEntry`
  };

  /// The ranks of `host` keep one copy of the XML between them. Throws UsageError if it is no folder.
  ScheduleFolder(const std::filesystem::path& directory, const HostGroup& host);

  const std::filesystem::path& directory() const { return directory_; }
  /// XML schedules first, then tuning tables, then `.coll` programs, each kind in order of name.
  const std::vector<Entry>& entries() const { return entries_; }
  /// The files that are none of those, each with the reason.
  const std::map<std::filesystem::path, std::string_view>& others() const { return others_; }
  /// Throws if the XML is malformed.
  Schedule parse(const Xml& xml) const;

  /// Of the content, so hosts with copies of a folder have the same.
  std::uint64_t hash() const { return hash_; }
  /// For ranks to compare.
  std::string summary() const;

 private:
  Source read_xml(const std::filesystem::path& path, const HostGroup& host);
  Algorithm hashed(Algorithm algorithm);
  Table read_table(const std::filesystem::path& path, const HostGroup& host);
  void read_entries(const HostGroup& host);

  std::filesystem::path directory_;
  std::vector<Entry> entries_;
  std::map<std::filesystem::path, std::string_view> others_;
  /// For each schedule: the hash of its text, and then each file's name and text.
  std::map<std::filesystem::path, Handover> xml_;
  std::uint64_t hash_ = 0;
};

}  // namespace collc
