#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/support/descriptor.h"
#include "compiler/support/held_signals.h"

namespace collc {

/// A file that appears whole at `commit`, or not at all. Failures throw UsageError, as does a file that
/// the command has read or written already: see `CommandFiles`.
/// "-" is standard output; it, pipes and devices are written directly.
class OutputFile {
 public:
  /// What happens if the path is a symbolic link.
  enum class Link : bool { follow, replace };

  explicit OutputFile(std::filesystem::path path, Link link = Link::follow);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view text);
  /// Finishes writing, which is what can fail on a full disk, but does not show the file yet.
  void close();
  void commit();

 private:
  void open(const std::filesystem::path& path, int flags);
  void flush();
  [[noreturn]] void fail() const;

  std::optional<HeldSignals> held_signals_;  ///< so that no draft is left behind
  std::filesystem::path path_;
  std::filesystem::path target_;  ///< `path_` with links followed
  std::filesystem::path draft_;   ///< empty once committed, or if writing directly
  Descriptor file_;
  std::string unwritten_;
};

bool is_standard_output(const std::filesystem::path& path);
/// To fail before long work, not after it. Call it once for each output.
void require_writable(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view text);
void remove_file(const std::filesystem::path& path);

/// Makes the directory and its parents.
void make_directory(const std::filesystem::path& path);

}  // namespace collc
