#pragma once

#include <filesystem>
#include <string>

#include "compiler/schedule/schedule.h"

namespace collc {

/// Whether to write what collc adds to MSCCL's XML: source lines, and a declared collective's definition.
enum class XmlExtensions : bool { omit, keep };

/// Writes one file, or a file for each rank if `path` ends in "/" or is a directory.
/// Nothing changes on disk unless all was written. A directory's earlier schedule is replaced as a whole.
void write_schedule(const Schedule& schedule, const std::filesystem::path& path,
                    XmlExtensions extensions = XmlExtensions::keep);

bool is_directory_name(const std::filesystem::path& path);

std::string to_xml(const Schedule& schedule, XmlExtensions extensions = XmlExtensions::keep);

}  // namespace collc
