#include "compiler/support/text_file.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cstdio>
#include <memory>

#include "collc/error.h"
#include "compiler/support/command_files.h"
#include "compiler/support/descriptor.h"
#include "compiler/support/file_line.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"

namespace collc {
namespace {

std::string utf16_to_utf8(std::string_view bytes, bool big_endian) {
  std::u16string units(bytes.size() / 2, 0);
  for (std::size_t i = 0; i < units.size(); ++i) {
    const auto first = static_cast<unsigned char>(bytes[2 * i]);
    const auto second = static_cast<unsigned char>(bytes[2 * i + 1]);
    units[i] = big_endian ? first << 8 | second : second << 8 | first;
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

/// Line numbers count '\n', so a file whose lines end in a bare '\r' needs them.
void mend_bare_returns(std::string& text) {
  for (auto at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1)) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
}

}  // namespace

TextFile decode_text(std::string name, std::string bytes) {
  TextFile file{std::move(name), std::move(bytes)};
  std::string& text = file.text;
  const bool half_zero =
      text.size() >= 4 && (text[0] == 0) != (text[1] == 0) && (text[2] == 0) != (text[3] == 0);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") || half_zero) {
    text = utf16_to_utf8(text, text[0] == '\xfe' || text[0] == 0);
    file.encoding = "UTF-16";
  }
  if (text.starts_with("\xef\xbb\xbf")) {
    text.erase(0, 3);
    if (file.encoding.empty()) file.encoding = "a byte order mark";
  }
  mend_bare_returns(text);
  return file;
}

TextFile read_text_file(const std::filesystem::path& path, std::int64_t most_bytes) {
  const auto cannot_read = [&] {
    return UsageError(
        fmt::format("cannot read {}: {}", printable(path.string()), std::generic_category().message(errno)));
  };
  const auto check_size = [&](std::uintmax_t size) {
    if (size <= static_cast<std::uintmax_t>(most_bytes)) return;
    throw MalformedError({path.string()}, fmt::format("the file is larger than the limit of {}",
                                                      format_size(static_cast<double>(most_bytes))));
  };
  const Descriptor file(uninterrupted([&] { return open(path.c_str(), O_RDONLY | O_CLOEXEC); }));
  if (!file) throw cannot_read();
  CommandFiles::note_input(path);

  std::string bytes;
  std::error_code is_a_pipe;
  if (const std::uintmax_t size = std::filesystem::file_size(path, is_a_pipe); !is_a_pipe) {
    check_size(size);
    bytes.reserve(size);
  }
  std::array<char, 1 << 16> block{};
  while (const ssize_t got = uninterrupted([&] { return read(file.get(), block.data(), block.size()); })) {
    if (got < 0) throw cannot_read();
    bytes.append(block.data(), got);
    check_size(bytes.size());
    // No text has a run of zero bytes. What we have is enough to refuse it, and /dev/zero has no end.
    if (bytes.ends_with(std::string_view("\0\0\0\0\0\0\0\0", 8))) break;
  }
  return decode_text(path.string(), std::move(bytes));
}

}  // namespace collc
