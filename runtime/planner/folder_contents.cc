#include "runtime/planner/folder_contents.h"

#include <algorithm>

#include "compiler/support/text.h"
#include "compiler/xml/xml_reader.h"

namespace collc {
namespace {

namespace fs = std::filesystem;
using enum FileKind;

/// These may well hold a schedule, but not one that is meant to run. The name is in lower case.
bool is_litter(std::string_view name) {
  constexpr std::array kStarts{"._", ".#", "#", "~$"};
  constexpr std::array kEnds{"~",    ".bak", ".old", ".orig", ".rej",      ".save",
                             ".swp", ".swo", ".tmp", ".part", ".disabled", ".off"};
  return std::ranges::any_of(kStarts, [&](const char* start) { return name.starts_with(start); }) ||
         std::ranges::any_of(kEnds, [&](const char* end) { return name.ends_with(end); });
}

}  // namespace

bool holds_rank_files(const fs::path& path) {
  std::error_code error;
  for (fs::directory_iterator entry(path, error); !error && entry != end(entry); entry.increment(error)) {
    if (rank_of_file(*entry)) return true;
  }
  return false;
}

FolderEntry FolderEntry::of(const fs::path& path) {
  const std::string name = lower_case(path.filename().string());
  if (is_litter(name)) return {unknown, false, "its name marks it as a backup, or as another program's"};
  std::error_code ignored;
  if (fs::is_directory(path, ignored))
    return holds_rank_files(path) ? FolderEntry{schedule, true}
                                  : FolderEntry{unknown, false, "it is a folder with no rank files"};
  const FileKind named = kind_by_name(path);
  const FileKind found = kind_by_content(path);
  if (found == mscclpp_plan)
    return {unknown, false, "it is a plan for MSCCL++, which runs only on its executor"};
  if (found != unknown && found != other_xml) return {found, found == named};
  if (named != unknown && found != other_xml) return {named, true};
  return {unknown, false, "it is no schedule, tuning table or program"};
}

}  // namespace collc
