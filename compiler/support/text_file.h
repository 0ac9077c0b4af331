#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace collc {

/// A file's content as UTF-8 with no byte order mark. Only such a mark makes it UTF-16.
struct TextFile {
  std::string name;
  std::string text;
  std::string encoding{};  ///< "UTF-16" or "a byte order mark"; empty for plain UTF-8
};

/// Throws UsageError if the file cannot be read, and MalformedError if it is no text, or larger than
/// `most_bytes`.
TextFile read_text_file(const std::filesystem::path& path, std::int64_t most_bytes);

TextFile decode_text(std::string name, std::string bytes);

}  // namespace collc
