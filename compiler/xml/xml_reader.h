// Reads MSCCL XML. Throws UsageError for a file that cannot be read, and MalformedError for bad content.
// What is read may still be unsound: see compiler/verify.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compiler/schedule/schedule.h"
#include "compiler/support/text_file.h"

namespace collc {

/// One XML file, or a directory of rank-0.xml, rank-1.xml, ...
Schedule read_schedule(const std::filesystem::path& path);

/// The files that `read_schedule` reads.
std::vector<std::filesystem::path> files_of_schedule(const std::filesystem::path& path);
/// From the texts of those files, which it asks for one at a time.
Schedule parse_schedule(std::size_t files, const std::function<TextFile(std::size_t)>& text_of);
/// From one file's bytes. `name` appears in messages.
Schedule parse_schedule(std::string bytes, std::string name);

std::string rank_file_name(int rank);
/// The rank in a name such as rank-12.xml.
std::optional<int> rank_of_file(const std::filesystem::path& path);

}  // namespace collc
