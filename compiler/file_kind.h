// Which of collc's files a file is. People rename them, so the content counts as well as the name.
#pragma once

#include <cstdint>
#include <filesystem>

namespace collc {

enum class FileKind : std::uint8_t { schedule, table, program, mscclpp_plan, other_xml, unknown };

FileKind kind_by_name(const std::filesystem::path& file);
/// By its start. What cannot be read, or is no text, is unknown.
FileKind kind_by_content(const std::filesystem::path& file);

}  // namespace collc
