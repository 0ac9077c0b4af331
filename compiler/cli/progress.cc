#include "compiler/cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "compiler/cli/program.h"
#include "compiler/support/descriptor.h"
#include "compiler/support/held_signals.h"

namespace collc::cli {

Progress::Progress() {
  const HeldSignals left_to_the_main_thread;
  if (isatty(STDERR_FILENO) != 1) return;
  try {
    ticker_ = std::jthread([this](const std::stop_token& stop) { tick(stop); });
  } catch (const std::system_error&) {
    // The work matters more than the line about it.
  }
}

Progress::~Progress() {
  ticker_ = {};
  wipe();
}

void Progress::show(std::string_view stage) {
  const std::lock_guard lock(mutex_);
  stage_ = stage;
}

void Progress::note(std::string_view line) {
  const std::lock_guard lock(mutex_);
  wipe();
  print_note(line);
}

void Progress::wipe() {
  if (std::exchange(on_screen_, false)) std::fputs("\r\033[K", stderr);
}

void Progress::tick(const std::stop_token& stop) {
  using std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kInterval(500);
  const steady_clock::time_point start = steady_clock::now();
  std::unique_lock lock(mutex_);
  while (!stopped_.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) {
    // An exception would end the process here, so this neither allocates nor throws.
    std::array<char, 320> line{};
    const char* end =
        fmt::format_to_n(line.data(), line.size(), "\r\033[K{:.1f} s: {:.66}",
                         std::chrono::duration<double>(steady_clock::now() - start).count(), stage_)
            .out;
    on_screen_ |= write_all(STDERR_FILENO, std::string_view(line.data(), end - line.data()));
  }
}

}  // namespace collc::cli
