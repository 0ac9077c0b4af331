#include "compiler/file_kind.h"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "collc/error.h"
#include "compiler/support/text.h"
#include "compiler/support/text_file.h"

namespace collc {
namespace {

namespace fs = std::filesystem;

/// Empty if it is no text.
std::string start_of(const fs::path& path) {
  constexpr std::size_t kSample = 1 << 20;
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return "";
  std::string bytes(std::min<std::uintmax_t>(kSample, fs::file_size(path, ignored)), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  try {
    return decode_text(path.string(), std::move(bytes)).text;
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

FileKind kind_by_name(const fs::path& file) {
  const std::string name = lower_case(file.filename().string());
  if (name.ends_with(".xml")) return FileKind::schedule;
  if (name.ends_with(".coll")) return FileKind::program;
  return name.starts_with("table") && name.ends_with(".toml") ? FileKind::table : FileKind::unknown;
}

FileKind kind_by_content(const fs::path& file) {
  using enum FileKind;
  std::string text = start_of(file);
  if (trimmed(text).starts_with('<')) {
    if (text.find("<algo") != std::string::npos) return schedule;
    return trimmed(text).ends_with('>') ? other_xml : unknown;
  }
  if (trimmed(text).starts_with('{') && text.find("\"gpus\"") != std::string::npos) return mscclpp_plan;
  std::ranges::replace(text, '\r', '\n');
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (trimmed(line).starts_with("[[choice]]")) return table;
    std::string first;
    std::string second;
    std::istringstream(line) >> first >> second;
    if (first == "algorithm" && !second.empty() && second[0] != '=') return program;
  }
  return unknown;
}

}  // namespace collc
