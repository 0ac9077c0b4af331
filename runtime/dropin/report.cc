#include "runtime/dropin/report.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <thread>
#include <utility>

#include "compiler/support/descriptor.h"
#include "compiler/support/text.h"
#include "runtime/core/context.h"
#include "runtime/core/environment.h"

namespace collc::dropin {
namespace {

bool is_unread_pipe(int descriptor) {
  struct stat status {};
  int unread = 0;
  return fstat(descriptor, &status) == 0 && S_ISFIFO(status.st_mode) &&
         ioctl(descriptor, FIONREAD, &unread) == 0 && unread > 0;
}

/// Open MPI's launcher forwards 4,096 bytes of a rank's output at a time, and may put another rank's between.
/// Lines stay whole only if the pipe never holds more than that.
void print_whole_lines(std::string_view text) {
  using namespace std::chrono_literals;
  constexpr std::size_t kForwardedAtOnce = 4096;
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  while (!text.empty()) {
    const std::size_t last = text.rfind('\n', kForwardedAtOnce - 1);
    const std::size_t length = (last != std::string_view::npos ? last : text.find('\n')) + 1;
    while (is_unread_pipe(STDERR_FILENO) && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(200us);
    write_all(STDERR_FILENO, text.substr(0, length));
    text.remove_prefix(length);
  }
}

}  // namespace

Report* Report::instance() {
  static Report* const report = [] {
    const std::string wanted = environment_variable("COLLC_REPORT");
    return wanted.empty() || wanted == "0" ? nullptr : new Report;
  }();
  return report;
}

void Report::count(std::string function, std::string outcome) {
  const std::lock_guard lock(mutex_);
  ++calls_[{std::move(function), std::move(outcome)}];
}

void Report::add_remarks(const std::set<std::string>& remarks) {
  const std::lock_guard lock(mutex_);
  remarks_.insert(remarks.begin(), remarks.end());
}

void Report::print(int world_rank) {
  const std::lock_guard lock(mutex_);
  std::string text;
  for (const auto& [what, calls] : std::exchange(calls_, {}))
    text += fmt::format("collc: rank {}: {}: {} {}\n", world_rank, what.first, counted(calls, "call"),
                        what.second);
  for (const std::string& remark : std::exchange(remarks_, {})) {
    if (!Context::instance().folder_use().is_moot(remark))
      text += fmt::format("collc: rank {}: {}\n", world_rank, remark);
  }
  print_whole_lines(text);
}

}  // namespace collc::dropin
