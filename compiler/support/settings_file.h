// Strict reading of our TOML files. Every failure is a UsageError with the file, line and key.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/support/file_line.h"
#include "compiler/support/text_file.h"

namespace collc {

/// One table of a file. It keeps the file alive.
class Settings {
 public:
  using Keys = std::vector<std::string_view>;

  /// The file's `format` must be from 1 to `newest_format`.
  static Settings parse(const TextFile& file, int newest_format);

  /// Refuses any other key, so that a misspelling is never ignored.
  const Settings& allow(const Keys& keys) const;
  bool has(std::string_view key) const;

  bool is_text(std::string_view key) const;
  FileLine place(std::string_view key) const;

  std::string text(std::string_view key) const;
  bool boolean(std::string_view key) const;
  int integer(std::string_view key, int least, int most) const;
  /// Above 0, and at most 1.
  double share(std::string_view key) const;
  /// Sizes, rates and times are text with a unit; a size may also be a number of bytes.
  std::int64_t size(std::string_view key) const;
  double rate(std::string_view key) const;
  double time(std::string_view key) const;
  std::vector<std::string> texts(std::string_view key) const;
  std::vector<std::vector<std::string>> text_lists(std::string_view key) const;
  std::vector<int> integers(std::string_view key, int least, int most) const;
  Settings table(std::string_view key) const;
  std::vector<Settings> tables(std::string_view key) const;

  [[noreturn]] void refuse(std::string_view key, std::string_view complaint) const;

 private:
  struct State;

  explicit Settings(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// In double quotes, with TOML's escapes.
std::string toml_string(std::string_view text);

inline constexpr std::int64_t kLargestSettingsFile = 16 << 20;

}  // namespace collc
