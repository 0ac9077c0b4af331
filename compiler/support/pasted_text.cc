#include "compiler/support/pasted_text.h"

#include <algorithm>

#include "compiler/support/text.h"

namespace collc {
namespace {

bool is_prompt(std::string_view line) {
  const bool is_root = line.ends_with('#') && line.find('#') == line.size() - 1;
  const bool is_powershell = line.starts_with("PS ") && line.ends_with('>');
  return line.find_first_of("=#") >= line.size() - 1 &&
         (line.ends_with('$') || line.ends_with('%') || is_powershell ||
          (is_root && line.find('@') != std::string_view::npos));
}

std::string_view without_trailer(std::string_view text) {
  const std::size_t start = text.rfind('\n', text.find_last_not_of(" \t\r\n")) + 1;
  const std::string_view last_line = trimmed(text.substr(start));
  return is_prompt(last_line) || last_line == "```" ? text.substr(0, start) : text;
}

std::string with_plain_spaces(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  std::string plain;
  for (std::size_t at = 0; (at = text.find(kNoBreakSpace)) != std::string_view::npos;) {
    plain.append(text.substr(0, at)).push_back(' ');
    text.remove_prefix(at + kNoBreakSpace.size());
  }
  return plain.append(text);
}

/// Such as those by which nvidia-smi underlines its heading, even in a file.
std::string without_colour_codes(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; (at = text.find("\x1b[")) != std::string_view::npos;) {
    plain.append(text.substr(0, at));
    text.remove_prefix(std::min(text.find_first_not_of("0123456789;", at + 2), text.size() - 1) + 1);
  }
  return plain.append(text);
}

}  // namespace

std::string as_printed(std::string_view pasted) {
  return with_plain_spaces(without_trailer(without_colour_codes(pasted)));
}

}  // namespace collc
