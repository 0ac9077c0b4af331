#include "compiler/support/text_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <array>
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

/// Its byte order mark says which kind it is.
std::string from_utf16(const std::string& name, std::string bytes) {
  iconv_t opened = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(opened) == -1)
    throw MalformedError({name}, "it is UTF-16, which this system's iconv lacks; save it as UTF-8");
  const std::unique_ptr<void, decltype(&iconv_close)> converter(opened, iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  if (iconv(converter.get(), &from, &unread, &to, &room) == SIZE_MAX) {
    throw MalformedError({name, static_cast<int>(std::ranges::count(text, '\n')) + 1},
                         "it begins as UTF-16, but here it is damaged or cut short");
  }
  text.resize(text.size() - room);
  return text;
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
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    text = from_utf16(file.name, std::move(text));
    file.encoding = "UTF-16";
  } else if (text.starts_with("\xef\xbb\xbf")) {
    text.erase(0, 3);
    file.encoding = "a byte order mark";
  }
  if (text.find('\0') != std::string::npos) {
    throw MalformedError(
        {file.name, 1 + static_cast<int>(std::count(text.data(), text.data() + text.find('\0'), '\n'))},
        "it has zero bytes, so it is no text; save it as UTF-8, or as UTF-16 with a byte order mark");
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
