#include "tools/cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "compiler/support/held_signals.h"
#include "tools/cli/program.h"

namespace collc::cli {

Progress::Progress() {
  const HeldSignals left_to_the_main_thread;
  if (isatty(STDERR_FILENO) == 1) ticker_ = std::jthread([this](const std::stop_token& stop) { tick(stop); });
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
    fmt::print(stderr, "\r\033[K{:.1f} s: {:.66}",
               std::chrono::duration<double>(steady_clock::now() - start).count(), stage_);
    on_screen_ = true;
  }
}

}  // namespace collc::cli
