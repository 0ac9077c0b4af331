#include "compiler/support/output_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include "collc/error.h"
#include "compiler/support/text.h"

namespace collc {

namespace fs = std::filesystem;

OutputFile::OutputFile(fs::path path) : path_(std::move(path)), stream_(nullptr, std::fclose) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  if (is_standard_output(path_)) {
    stream_ = {stdout, std::fflush};
  } else if (path_ == "/dev/stderr" || path_.parent_path() == "/dev/fd") {
    stream_.reset(std::fopen(path_.c_str(), "ab"));  // it may stand for a file that the shell appends to
  } else if (fs::exists(status) && !fs::is_regular_file(status)) {
    stream_.reset(std::fopen(path_.c_str(), "wb"));
  } else {
    target_ = fs::exists(status) ? fs::canonical(path_, ignored) : path_;
    if (fs::exists(status) && access(target_.c_str(), W_OK) != 0) fail();
    held_signals_.emplace();
    draft_ = target_.parent_path() / fmt::format(".{}.{}.part", target_.filename().string(), getpid());
    stream_.reset(std::fopen(draft_.c_str(), "wb"));
    if (stream_ && fs::exists(status)) fs::permissions(draft_, status.permissions(), ignored);
  }
  if (!stream_) fail();
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  if (!draft_.empty()) fs::remove(draft_, ignored);
}

void OutputFile::write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stream_.get()) != text.size()) fail();
}

void OutputFile::close() {
  if (stream_ && stream_.get_deleter()(stream_.release()) != 0) fail();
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
  std::error_code ignored;
  if (!fs::is_fifo(path, ignored)) OutputFile{path};  // a pipe's reader would take that for the end
}

void write_file(const fs::path& path, std::string_view text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

void make_directory(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw UsageError(fmt::format("cannot create {}: {}", printable(path.string()), error.message()));
}

}  // namespace collc
