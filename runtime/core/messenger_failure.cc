// How a send or a receive ends that cannot finish.
#include <fmt/core.h>

#include "compiler/support/clock.h"
#include "runtime/core/flight_record.h"
#include "runtime/core/team.h"
#include "runtime/engine/peer_errors.h"

namespace collc {

std::string Messenger::describe(const MessageTask& task) const {
  const MessageArgs& args = task.args_;
  const Membership& team = queues_.team();
  const auto name = [&](int rank) {
    return rank == MessageArgs::kAnyRank ? "any rank" : fmt::format("rank {}", team.world_rank(rank));
  };
  return fmt::format("from {} to {} with {}", name(args.sends ? rank_ : args.peer),
                     name(args.sends ? args.peer : rank_),
                     args.tag == MessageArgs::kAnyTag ? "any tag" : fmt::format("tag {}", args.tag));
}

Standing Messenger::standing_in(const MessageTask& task) const {
  constexpr int kMostNamed = 64;  // of the ranks that a receive from any may wait for
  const Membership& team = queues_.team();
  const bool sends = task.args_.sends;
  Standing standing{Standing::State::waiting,
                    fmt::format("a {} of {}: no rank has {} a message {}", sends ? "send" : "receive",
                                team.name(), sends ? "received" : "sent", describe(task)),
                    task.stalled_};
  const auto await = [&](int peer) {
    if (peer != rank_) standing.awaited[team.processes[peer]->id] = {team.world_rank(peer)};
  };
  if (task.args_.peer != MessageArgs::kAnyRank) return await(task.args_.peer), standing;
  for (int peer = 0; peer < std::min(team.size(), kMostNamed); ++peer) await(peer);
  return standing;
}

Standing Messenger::standing() const {
  for (const std::shared_ptr<MessageTask>& task : all_tasks()) {
    if (task->waiters > 0) return standing_in(*task);
  }
  return {Standing::State::away};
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

void Messenger::fail(const std::shared_ptr<MessageTask>& task) {
  constexpr double kLeastBetweenRecords = 1;  // a loss may end thousands at once
  std::string packed = pack_error(std::current_exception());
  int absent = RunError::kNoRank;
  try {
    throw;
  } catch (const Unreachable& error) {
    absent = error.absent_rank();
    packed = packed[0] + describe_absence(queues_.team().describe_loss(absent, error.what()), *task);
  } catch (const RunError& error) {
    absent = error.absent_rank();
  } catch (const std::exception&) {
    // It is this rank's own fault.
  }
  if (const double now = clock_seconds();
      options_.is_the_programs && now > recorded_at_ + kLeastBetweenRecords) {
    recorded_at_ = now;
    record_ = record_failure(queues_.context(), queues_.team(), std::string_view(packed).substr(1));
  }
  end(task, unpack_error(packed + record_, absent));
}

void Messenger::abandon(const std::exception_ptr& error) {
  for (const std::shared_ptr<MessageTask>& task : all_tasks()) end(task, error);
}

void Messenger::abandon(const MessageTask& task, const std::exception_ptr& error) {
  for (const std::shared_ptr<MessageTask>& each : all_tasks()) {
    if (each.get() == &task) end(each, error);
  }
}

std::string Messenger::describe_absence(const std::string& cause, const MessageTask& task) const {
  const Membership& team = queues_.team();
  std::string text =
      fmt::format("{}\n  rank {} is in {}", cause, team.world_rank(rank_), standing_in(task).doing);
  if (task.args_.peer == MessageArgs::kAnyRank) return text;
  const std::string deed =
      queues_.context()
          .inquirer()
          .last_deed_of(*team.processes[task.args_.peer], clock_seconds() - 2 * task.peer_absent_)
          .value_or("");
  return deed.empty() ? text : fmt::format("{}\n  rank {} {}", text, team.world_rank(task.args_.peer), deed);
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
  task.inquest_.inspect(queues_, task.stalled_, task.options.timeout.value_or(timeout),
                        [&] { return standing_in(task); });
  const std::optional<std::string> absence = absence_of(task.args_.peer);
  task.peer_absent_ = absence ? task.peer_absent_ + seconds : 0;
  if (!absence) return;
  // This asks the peer's neighbours, whose reply then has time to come.
  const std::string message = describe_absence(*absence, task);
  if (task.peer_absent_ > kSecondsForLastMessages) throw PeerLostError(message, task.args_.peer);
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
      fail(task);
    }
  }
}

bool Messenger::waits_for_device() const {
  return queues_.team().processes[rank_]->has_device_driver &&
         std::ranges::any_of(all_tasks(), [](const auto& task) { return task->callers_work_ != nullptr; });
}

}  // namespace collc
