#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace collc::cli {

/// A line on standard error that says what a long job is doing. It shows only on a terminal, only after half
/// a second, and is wiped when this object goes.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(std::string_view stage);
  /// A line that stays.
  void note(std::string_view line);

 private:
  void tick(const std::stop_token& stop);
  void wipe();

  std::mutex mutex_;
  std::condition_variable_any stopped_;
  std::string stage_;
  bool on_screen_ = false;
  std::jthread ticker_;
};

}  // namespace collc::cli
