// The error that has ended a team's collectives, on its way to all its ranks.
//
// The rank that finds it first asks for what only others know: the peer's side of a disagreement, or what an
// absent rank last did. It then tells everybody. Each rank writes its flight record, and gives its calls up
// a moment later.
#pragma once

#include <chrono>

#include "runtime/core/control_message.h"
#include "runtime/core/queue_pool.h"
#include "runtime/engine/executor.h"

namespace collc {

struct TeamOptions;

class SharedFailure {
 public:
  /// For the error to reach the others, for their own to reach us, and for sends to leave the caller's
  /// buffers.
  static constexpr double kGraceSeconds = 0.1;
  /// How long a rank with an echo holds back from ending the job, so that the finder can print the error.
  static constexpr std::chrono::milliseconds kTimeToSpeak{300};

  /// Where the team was when it met the error.
  struct Scene {
    std::string call;  ///< empty if it was in none
    std::vector<Executor::Wait> waits;
  };

  /// The references must outlive it.
  SharedFailure(QueuePool& queues, const TeamOptions& options, const std::exception_ptr& found, Scene scene);
  SharedFailure(QueuePool& queues, const TeamOptions& options, const ControlMessage& abort);

  /// A further abort, or a probe.
  void receive(const ControlMessage& message);
  /// Tells the others if it has asked enough, or `at_once`. Returns whether that is done.
  bool spread(bool at_once = false);
  /// Whether the calls may be given up.
  bool is_over();
  const std::exception_ptr& error() const { return error_; }
  int absent_rank() const { return abort_.header.absent_rank; }

 private:
  /// The message, and whether more may come.
  std::pair<std::string, bool> describe_found();
  std::string describe_steps(std::string_view evidence = "");
  void make_error();

  QueuePool& queues_;
  const TeamOptions& options_;
  std::exception_ptr found_;  ///< null if another rank has told us
  Scene scene_;
  ControlMessage abort_;
  double began_at_;
  double spread_at_ = 0;
  std::string record_;  ///< the line that says where it is
  std::exception_ptr error_;
};

}  // namespace collc
