// No command may destroy what it reads, or write two outputs to one file. `read_text_file` and `OutputFile`
// report here, so a command needs no checks of its own, and the order of reading and writing does not matter.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "collc/error.h"

namespace collc {

/// An output is also an input, or another output.
class FileClash : public UsageError {
 public:
  using UsageError::UsageError;
};

/// The files that this thread reads and writes while the object lives: for one command, or one call from
/// Python. An inner one hides the outer, for looking at a file that is about to be updated. With none, as in
/// an application that uses the library, nothing is recorded or refused. The functions throw FileClash.
class CommandFiles {
 public:
  CommandFiles();
  CommandFiles(const CommandFiles&) = delete;
  CommandFiles& operator=(const CommandFiles&) = delete;
  ~CommandFiles();

  /// Absolute paths, for a later call that continues this one's work.
  const std::vector<std::filesystem::path>& inputs() const { return input_paths_; }

  /// For a thread that does some of a command's work while that waits.
  static CommandFiles* of_this_thread();
  static void work_for(CommandFiles* command);

  static void note_input(const std::filesystem::path& path);
  /// Once for each output that is known before the work starts.
  static void note_planned_output(const std::filesystem::path& path);
  static void note_output(const std::filesystem::path& path);
  static void require_no_input(const std::filesystem::path& path);

 private:
  using Inode = std::pair<dev_t, ino_t>;
  /// From where a file is, with links followed, to how the user spelled it.
  using Outputs = std::map<std::filesystem::path, std::string>;

  void add_output(Outputs& outputs, const std::filesystem::path& path);

  CommandFiles* outer_;
  std::map<Inode, std::string> inputs_;
  std::vector<std::filesystem::path> input_paths_;
  std::map<Inode, std::string> replaced_;
  Outputs planned_;
  Outputs written_;
};

}  // namespace collc
