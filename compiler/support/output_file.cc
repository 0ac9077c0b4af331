#include "compiler/support/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "collc/error.h"
#include "compiler/support/command_files.h"
#include "compiler/support/text.h"

namespace collc {

namespace fs = std::filesystem;

OutputFile::OutputFile(fs::path path, Link link) : path_(std::move(path)) {
  std::error_code ignored;
  const bool replaces_link = link == Link::replace && fs::is_symlink(path_, ignored);
  const fs::file_status status =
      replaces_link ? fs::file_status(fs::file_type::not_found) : fs::status(path_, ignored);
  if (!is_standard_output(path_)) CommandFiles::note_output(path_);
  if (is_standard_output(path_)) {
    if (std::fflush(stdout) == 0) file_ = Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  } else if (path_ == "/dev/stderr" || path_.parent_path() == "/dev/fd") {
    open(path_, O_APPEND);  // it may stand for a file that the shell appends to
  } else if (fs::exists(status) && !fs::is_regular_file(status)) {
    open(path_, O_TRUNC);
  } else {
    target_ = fs::exists(status) ? fs::canonical(path_, ignored) : path_;
    if (fs::exists(status) && access(target_.c_str(), W_OK) != 0) fail();
    held_signals_.emplace();
    draft_ = target_.parent_path() / fmt::format(".{}.{}.part", target_.filename().string(), getpid());
    open(draft_, O_TRUNC);
    if (file_ && fs::exists(status)) fs::permissions(draft_, status.permissions(), ignored);
  }
  if (!file_) fail();
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  if (!draft_.empty()) fs::remove(draft_, ignored);
}

void OutputFile::open(const fs::path& path, int flags) {
  file_ = Descriptor(
      uninterrupted([&] { return ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666); }));
}

void OutputFile::write(std::string_view text) {
  constexpr std::size_t kBufferBytes = 64 << 10;
  if (unwritten_.size() + text.size() < kBufferBytes) return void(unwritten_.append(text));
  flush();
  if (!write_all(file_.get(), text)) fail();
}

void OutputFile::flush() {
  if (!write_all(file_.get(), unwritten_)) fail();
  unwritten_.clear();
}

void OutputFile::close() {
  flush();
  unwritten_.shrink_to_fit();
  if (!file_.close()) fail();
}

void OutputFile::commit() {
  close();
  if (!draft_.empty() && std::rename(draft_.c_str(), target_.c_str()) != 0) fail();
  draft_.clear();
}

void OutputFile::fail() const {
  throw UsageError(
      fmt::format("cannot write {}: {}", printable(path_.string()), std::generic_category().message(errno)));
}

bool is_standard_output(const fs::path& path) { return path == "-" || path == "/dev/stdout"; }

void require_writable(const fs::path& path) {
  if (is_standard_output(path)) return;
  CommandFiles::note_planned_output(path);
  const CommandFiles only_a_trial;
  std::error_code ignored;
  if (!fs::is_fifo(path, ignored)) OutputFile{path};  // a pipe's reader would take that for the end
}

void write_file(const fs::path& path, std::string_view text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

void remove_file(const fs::path& path) {
  CommandFiles::require_no_input(path);
  std::error_code error;
  fs::remove(path, error);
  if (error) throw UsageError(fmt::format("cannot remove {}: {}", printable(path.string()), error.message()));
}

void make_directory(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw UsageError(fmt::format("cannot create {}: {}", printable(path.string()), error.message()));
}

}  // namespace collc
