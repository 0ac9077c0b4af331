#include "runtime/planner/handover.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <mutex>
#include <optional>

#include "compiler/support/held_signals.h"

namespace collc {
namespace {

/// It starts with words: how many processes have taken it, and then where each text starts and the last ends.
/// The first word is written last, so it is 0 if the maker did not finish.
class HandoverFile {
 public:
  explicit HandoverFile(std::string path)
      : path_(std::move(path)),
        descriptor_(
            open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK, S_IRUSR | S_IWUSR)) {}
  HandoverFile(const HandoverFile&) = delete;
  HandoverFile& operator=(const HandoverFile&) = delete;
  ~HandoverFile() {
    if (is_ours_ && !is_kept_) unlink(path_.c_str());
    if (is_ours_) flock(descriptor_, LOCK_UN);  // a mapping would keep the lock beyond the closing
    if (descriptor_ >= 0) close(descriptor_);
  }

  /// False also if it is another user's, or has been removed meanwhile.
  bool lock() {
    struct stat file {};
    const auto is_private = [&] {
      return fstat(descriptor_, &file) == 0 && S_ISREG(file.st_mode) && file.st_uid == geteuid() &&
             (file.st_mode & (S_IRWXG | S_IRWXO)) == 0 && file.st_nlink == 1;
    };
    if (descriptor_ < 0 || !is_private()) return false;
    while (flock(descriptor_, LOCK_EX) != 0) {
      if (errno != EINTR) return false;
    }
    return is_ours_ = is_private();
  }

  std::uint64_t word(std::size_t index) const {
    std::uint64_t value = 0;
    return read(&value, sizeof(value), index * sizeof(value)) ? value : 0;
  }

  bool store(const std::vector<std::string>& texts) const {
    std::vector<std::uint64_t> words{0, (texts.size() + 2) * sizeof(std::uint64_t)};
    for (const std::string& text : texts) words.push_back(words.back() + text.size());
    // Past the limit on a file's size, a write would end the process.
    rlimit limit{};
    bool is_written = getrlimit(RLIMIT_FSIZE, &limit) == 0 && words.back() <= limit.rlim_cur &&
                      write(words.data(), words[1], 0);
    for (std::size_t i = 0; i < texts.size() && is_written; ++i)
      is_written = write(texts[i].data(), texts[i].size(), words[i + 1]);
    return is_written;
  }

  std::optional<Handover> take(std::size_t processes) {
    const std::uint64_t taken = word(0) + 1;
    is_kept_ = taken < processes && write(&taken, sizeof(taken), 0);
    const std::size_t words = word(1) / sizeof(std::uint64_t);
    const std::size_t bytes = word(words - 1);
    void* mapped = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor_, 0);
    if (mapped == MAP_FAILED) return std::nullopt;
    Handover handover{{}, std::shared_ptr<void>(mapped, [bytes](void* address) { munmap(address, bytes); })};
    const auto* starts = static_cast<const std::uint64_t*>(mapped);
    for (std::size_t i = 1; i + 1 < words; ++i)
      handover.texts.emplace_back(static_cast<const char*>(mapped) + starts[i], starts[i + 1] - starts[i]);
    return handover;
  }

 private:
  bool read(void* data, std::size_t bytes, std::size_t offset) const {
    return pread(descriptor_, data, bytes, static_cast<off_t>(offset)) == static_cast<ssize_t>(bytes);
  }
  bool write(const void* data, std::size_t bytes, std::size_t offset) const {
    const HeldSignals within_ulimit;
    return pwrite(descriptor_, data, bytes, static_cast<off_t>(offset)) == static_cast<ssize_t>(bytes);
  }

  std::string path_;
  int descriptor_;
  bool is_ours_ = false;
  bool is_kept_ = false;
};

/// In case some process never comes for it.
void remove_at_exit(const std::string& path) {
  struct Paths {
    ~Paths() {
      for (const std::string& each : all) unlink(each.c_str());
    }
    std::vector<std::string> all;
  };
  static Paths paths;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  paths.all.push_back(path);
}

}  // namespace

Handover Handover::of(std::vector<std::string> own) {
  const auto kept = std::make_shared<const std::vector<std::string>>(std::move(own));
  return {{kept->begin(), kept->end()}, kept};
}

Handover take_handover(std::uint64_t key, std::size_t processes,
                       const std::function<std::vector<std::string>()>& make) {
  if (processes == 1) return Handover::of(make());
  std::error_code error;
  const std::string path = std::filesystem::temp_directory_path(error) / fmt::format("collc-{:016x}", key);
  if (error) return Handover::of(make());
  HandoverFile file(path);
  if (!file.lock()) return Handover::of(make());
  if (file.word(0) == 0) {
    std::vector<std::string> texts = make();
    if (!file.store(texts)) return Handover::of(std::move(texts));
    remove_at_exit(path);
  }
  std::optional<Handover> handover = file.take(processes);
  return handover ? std::move(*handover) : Handover::of(make());
}

}  // namespace collc
