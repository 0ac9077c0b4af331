#pragma once

#include <span>
#include <string_view>

namespace collc {

struct BuiltInFile {
  std::string_view path;  ///< under algorithms/, such as "allreduce/ring.coll"
  std::string_view text;
};

/// Every `.coll` file of this folder, which the build copies into the programs.
std::span<const BuiltInFile> built_in_files();

}  // namespace collc
