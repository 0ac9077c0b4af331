// How a send or a receive ends that cannot finish.
#include <fmt/core.h>

#include "compiler/support/clock.h"
#include "compiler/support/units.h"
#include "runtime/core/messenger.h"

namespace collc {

std::string Messenger::describe(const MessageTask& task) const {
  const MessageArgs& args = task.args_;
  const std::string peer =
      args.peer == MessageArgs::kAnyRank ? "any rank" : fmt::format("rank {}", args.peer);
  const std::string own = fmt::format("rank {}", rank_);
  return fmt::format("from {} to {} with {}", args.sends ? own : peer, args.sends ? peer : own,
                     args.tag == MessageArgs::kAnyTag ? "any tag" : fmt::format("tag {}", args.tag));
}

Messenger::Tasks Messenger::all_tasks() const {
  Tasks all = posted_;
  all.insert(all.end(), moving_.begin(), moving_.end());
  for (const int peer : with_unannounced_) {
    const Tasks& sends = pairs_.at(peer).unannounced;
    all.insert(all.end(), sends.begin(), sends.end());
  }
  return all;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the caller's pointer may be the one that is erased
void Messenger::end(std::shared_ptr<MessageTask> task, const std::exception_ptr& error) {
  if (std::erase(posted_, task) > 0) count_posted(*task, -1);
  std::erase(moving_, task);
  if (task->args_.sends) {
    Tasks& sends = pair_with(task->args_.peer).unannounced;
    std::erase(sends, task);
    if (sends.empty()) with_unannounced_.erase(task->args_.peer);
  }
  if (task->transfer_ && task->transfer_->execution) {
    task->transfer_->execution->recall_sends();
    task->transfer_->execution->abandon();
  }
  task->transfer_.reset();
  task->settle(error);
}

void Messenger::abandon(const std::exception_ptr& error) {
  for (const std::shared_ptr<MessageTask>& task : all_tasks()) end(task, error);
}

void Messenger::abandon(const MessageTask& task, const std::exception_ptr& error) {
  for (const std::shared_ptr<MessageTask>& each : all_tasks()) {
    if (each.get() == &task) end(each, error);
  }
}

std::optional<std::string> Messenger::absence_of(int peer) {
  if (peer != MessageArgs::kAnyRank) return peer != rank_ ? detector_.absence_of(peer) : std::nullopt;
  const int ranks = queues_.team().size();
  for (int other = 0; other < ranks; ++other) {
    if (other != rank_ && !detector_.absence_of(other)) return std::nullopt;
  }
  return ranks > 1 ? std::optional("all other ranks are gone") : std::nullopt;
}

void Messenger::inspect(MessageTask& task, double seconds, double timeout) {
  // A peer may send its last message and leave, and the news of that may be faster.
  constexpr double kSecondsForLastMessages = 0.25;
  if (task.waiters > 0 || task.options.timeout) task.stalled_ += seconds;
  timeout = task.options.timeout.value_or(timeout);
  if (timeout > 0 && task.stalled_ > timeout) {
    throw TimeoutError(fmt::format("timed out after {}: no rank has {} a message {}",
                                   format_time(task.stalled_), task.args_.sends ? "received" : "sent",
                                   describe(task)));
  }
  const std::optional<std::string> absence = absence_of(task.args_.peer);
  task.peer_absent_ = absence ? task.peer_absent_ + seconds : 0;
  if (absence && task.peer_absent_ > kSecondsForLastMessages)
    throw PeerLostError(fmt::format("{}: a message {}", *absence, describe(task)));
}

void Messenger::inspect(double seconds, double timeout) {
  constexpr double kLookInterval = 0.01;
  for (const std::shared_ptr<MessageTask>& task : moving_) {
    if (task->transfer_ && task->transfer_->execution) task->transfer_->execution->offer_room();
  }
  if ((uninspected_ += seconds) < kLookInterval) return;
  seconds = std::exchange(uninspected_, 0);
  for (const std::shared_ptr<MessageTask>& task : all_tasks()) {
    try {
      inspect(*task, seconds, timeout);
    } catch (const std::exception&) {
      end(task, std::current_exception());
    }
  }
}

bool Messenger::waits_for_device() const {
  return queues_.team().processes[rank_]->has_device_driver &&
         std::ranges::any_of(all_tasks(), [](const auto& task) { return task->callers_work_ != nullptr; });
}

}  // namespace collc
