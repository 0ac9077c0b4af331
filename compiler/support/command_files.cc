#include "compiler/support/command_files.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <optional>
#include <utility>

#include "compiler/support/text.h"

namespace collc {
namespace {

thread_local CommandFiles* current_command = nullptr;

/// Only of a regular file: a terminal or a pipe may well be both read and written.
std::optional<std::pair<dev_t, ino_t>> inode_of(const std::filesystem::path& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return std::nullopt;
  return std::pair(file.st_dev, file.st_ino);
}

[[noreturn]] void refuse_to_overwrite(const std::string& output, const std::string& input) {
  throw FileClash(
      fmt::format("writing {} would overwrite a source: this command reads {}; choose another name",
                  printable(output), output == input ? "it" : "it as " + printable(input)));
}

}  // namespace

CommandFiles::CommandFiles() : outer_(std::exchange(current_command, this)) {}

CommandFiles::~CommandFiles() { current_command = outer_; }

void CommandFiles::note_input(const std::filesystem::path& path) {
  const std::optional<Inode> inode = current_command != nullptr ? inode_of(path) : std::nullopt;
  if (!inode) return;
  if (std::error_code ignored; current_command->inputs_.try_emplace(*inode, path.string()).second)
    current_command->input_paths_.push_back(std::filesystem::absolute(path, ignored));
  if (const auto output = current_command->replaced_.find(*inode); output != current_command->replaced_.end())
    refuse_to_overwrite(output->second, path.string());
}

void CommandFiles::note_planned_output(const std::filesystem::path& path) {
  if (current_command != nullptr) current_command->add_output(current_command->planned_, path);
}

void CommandFiles::note_output(const std::filesystem::path& path) {
  if (current_command != nullptr) current_command->add_output(current_command->written_, path);
}

void CommandFiles::require_no_input(const std::filesystem::path& path) {
  const std::optional<Inode> inode = current_command != nullptr ? inode_of(path) : std::nullopt;
  if (!inode) return;
  if (const auto input = current_command->inputs_.find(*inode); input != current_command->inputs_.end())
    refuse_to_overwrite(path.string(), input->second);
}

void CommandFiles::add_output(Outputs& outputs, const std::filesystem::path& path) {
  require_no_input(path);
  std::error_code error;
  const std::optional<Inode> inode = inode_of(path);
  if (!inode && std::filesystem::exists(path, error)) return;  // such as /dev/null
  std::filesystem::path place = std::filesystem::absolute(path, error);
  if (!error) place = std::filesystem::weakly_canonical(place, error);
  if (error) return;  // opening it will fail, and say why
  if (const auto [other, is_new] = outputs.try_emplace(place, path.string()); !is_new) {
    throw FileClash(fmt::format("two outputs would go to one file: {} and {}; choose another name",
                                printable(other->second), printable(path.string())));
  }
  if (inode) replaced_.try_emplace(*inode, path.string());
}

CommandFiles* CommandFiles::of_this_thread() { return current_command; }

void CommandFiles::work_for(CommandFiles* command) { current_command = command; }

}  // namespace collc
