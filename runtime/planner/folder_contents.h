// What the files in a user's folder of schedules are. People rename them, and editors and file managers leave
// their own beside them.
#pragma once

#include <filesystem>
#include <string_view>

#include "compiler/file_kind.h"

namespace collc {

struct FolderEntry {
  static FolderEntry of(const std::filesystem::path& path);

  FileKind kind;
  /// Whether its name says so. Then a fault in it is an error. Otherwise it may only look like one of ours.
  bool is_named_so = false;
  std::string_view reason{};  ///< why it is none of ours
};

bool holds_rank_files(const std::filesystem::path& path);

}  // namespace collc
