#include "runtime/core/messenger.h"

#include <fmt/core.h>

#include <thread>

#include "compiler/support/clock.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "runtime/core/context.h"
#include "runtime/device/short_message.h"
#include "runtime/engine/exchange_plan.h"

namespace collc {
namespace {

/// Up to here, a message does not wait for its receive.
constexpr std::size_t kMostEagerBytes = 56 << 10;
constexpr int kAnswerQueue = 1;

bool matches(const MessageArgs& receive, int source, int tag) {
  return (receive.peer == source || receive.peer == MessageArgs::kAnyRank) &&
         (receive.tag == tag || receive.tag == MessageArgs::kAnyTag);
}

Plan plan_message(int rank, int peer, bool sends) {
  const std::array<QueueId, 1> one{{{peer, 0}}};
  const std::span<const QueueId> none;
  return plan_exchange("a message", rank, sends ? one : none, sends ? none : one, false);
}

}  // namespace

Messenger::Messenger(QueuePool& queues, FailureDetector& detector, const TeamOptions& options)
    : queues_(queues),
      detector_(detector),
      options_(options),
      rank_(queues.team().rank),
      geometry_(size_queues(queues.team().connectivity(), plan_message(0, 1, true).shape.needs(1))) {}

void Messenger::add(const std::shared_ptr<MessageTask>& task, void* stream) {
  const auto& [sends, data, bytes, peer, tag] = task->args_;
  const int ranks = queues_.team().size();
  if (peer >= ranks || peer < (sends ? 0 : MessageArgs::kAnyRank))
    throw UsageError(fmt::format("the peer of rank {} must be one of the {}, and not {}", rank_,
                                 counted(ranks, "rank"), peer));
  if (tag < (sends ? 0 : MessageArgs::kAnyTag)) throw UsageError(fmt::format("a tag cannot be {}", tag));
  Device* device = queues_.context().self().has_device_driver && bytes > 0 ? device_of(data) : nullptr;
  if (device != nullptr) task->callers_work_ = device->record_event(stream);
  task->in_log = queues_.context().flight_log().add(task->label(), queues_.team().id, tag, task->as_call());
  if (!sends) return post(task);
  pair_with(peer).unannounced.push_back(task);
  with_unannounced_.insert(peer);
}

void Messenger::count_posted(const MessageTask& receive, int change) {
  const int peer = receive.args_.peer;
  if (peer == MessageArgs::kAnyRank) return void(posted_for_any_ += change);
  (pair_with(peer).posted += change) > 0 ? void(awaited_.insert(peer)) : void(awaited_.erase(peer));
}

void Messenger::post(const std::shared_ptr<MessageTask>& receive) {
  const auto early = std::ranges::find_if(unexpected_, [&](const Unexpected& message) {
    return matches(receive->args_, message.source, message.announcement.tag);
  });
  if (early == unexpected_.end()) return count_posted(*posted_.emplace_back(receive), 1);
  const Unexpected message = std::move(*early);
  unexpected_.erase(early);
  match(receive, message.source, message.announcement, message.content);
}

void Messenger::arrive(int source, const Announcement& announcement, std::string_view content) {
  const auto first = std::ranges::find_if(
      posted_, [&](const auto& each) { return matches(each->args_, source, announcement.tag); });
  if (first == posted_.end()) return unexpected_.push_back({source, announcement, std::string(content)});
  const std::shared_ptr<MessageTask> receive = std::move(*first);
  posted_.erase(first);
  count_posted(*receive, -1);
  match(receive, source, announcement, content);
}

void Messenger::match(const std::shared_ptr<MessageTask>& receive, int source,
                      const Announcement& announcement, std::string_view content) {
  MessageArgs& args = receive->args_;
  const bool fits = announcement.bytes <= args.bytes;
  receive->room_ = std::exchange(args.bytes, announcement.bytes);
  args.peer = source;
  args.tag = announcement.tag;
  receive->stalled_ = 0;
  if (announcement.id != 0) {
    begin_transfer(*moving_.emplace_back(receive), announcement.id);
    receive->transfer_->fits = fits;
    return;
  }
  try {
    if (!fits) refuse_length(*receive);
    if (receive->callers_work_) {
      while (!receive->callers_work_->is_done()) std::this_thread::yield();
      copy_bytes_between_kinds(args.data, content.data(), content.size());
    } else {
      content.copy(static_cast<char*>(args.data), content.size());
    }
    receive->settle();
  } catch (const RunError&) {
    receive->settle(std::current_exception());
  }
}

void Messenger::refuse_length(const MessageTask& task) const {
  const Membership& team = queues_.team();
  throw MismatchError(fmt::format(
      "{}: the message has {}, which is more than {}\n  that was in {}, with rank {} {}", describe(task),
      counted(static_cast<std::int64_t>(task.args_.bytes), "byte"),
      task.args_.sends ? "its receive has room for" : fmt::format("the room for {}", task.room_), team.name(),
      team.world_rank(task.args_.peer), team.processes[task.args_.peer]->whereabouts()));
}

bool Messenger::announce(int peer) {
  Pair& pair = pair_with(peer);
  const std::shared_ptr<MessageTask> send = pair.unannounced.front();
  const MessageArgs& args = send->args_;
  if (send->callers_work_ && !send->callers_work_->is_done()) return false;
  const std::size_t eager_bytes =
      std::min(geometry_.limits.slot_bytes - sizeof(Announcement), kMostEagerBytes);
  const bool is_eager = peer == rank_ || (args.bytes <= eager_bytes && !send->callers_work_);
  Announcement announcement{args.tag, 0, args.bytes};
  if (peer == rank_) {
    std::string content(args.bytes, '\0');
    copy_bytes_between_kinds(content.data(), args.data, args.bytes);
    arrive(rank_, announcement, content);
  } else {
    SendQueue& queue = pair.announcements.send_queue(peer, 0);
    const std::size_t bytes = sizeof(announcement) + (is_eager ? args.bytes : 0);
    std::byte* room = queue.reserve(bytes, nullptr);
    if (room == nullptr) return false;
    if (!is_eager) announcement.id = last_id_ = last_id_ % UINT32_MAX + 1;
    std::memcpy(room, &announcement, sizeof(announcement));
    std::copy_n(static_cast<const std::byte*>(args.data), bytes - sizeof(announcement),
                room + sizeof(announcement));
    queue.commit(bytes, 0);
  }
  pair.unannounced.pop_front();
  if (pair.unannounced.empty()) with_unannounced_.erase(peer);
  send->stalled_ = 0;
  if (peer == rank_ || (is_eager && sizeof(announcement) + args.bytes <= Cell::kMostBytes))
    return send->settle(), true;
  moving_.push_back(send);
  if (!is_eager) begin_transfer(*send, announcement.id);
  return true;
}

bool Messenger::take_announcements(int source) {
  Pair& pair = pair_with(source);
  ReceiveQueue& queue = pair.announcements.receive_queue(source, 0);
  bool moved = false;
  // What no receive can want stays in the queue, where it counts against its sender's credit.
  for (const Message* message = nullptr;
       pair.posted + posted_for_any_ > 0 && (message = queue.peek()) != nullptr; moved = true) {
    const std::string_view bytes(reinterpret_cast<const char*>(message->data), message->bytes);
    arrive(source, unpack<Announcement>(bytes), bytes.substr(sizeof(Announcement)));
    queue.release();
  }
  return moved;
}

void Messenger::begin_transfer(MessageTask& task, std::uint32_t id) {
  task.transfer_ = std::make_unique<MessageTask::Transfer>(id);
  task.transfer_->answer.emplace(queues_, geometry_, Traffic::messages).open(id);
}

bool Messenger::pass_answer(MessageTask& task) {
  const auto& [sends, data, bytes, peer, tag] = task.args_;
  auto& [id, fits, answer, execution] = *task.transfer_;
  if (task.callers_work_ && !task.callers_work_->is_done()) return false;
  if (sends) {
    const std::optional<bool> answered =
        receive_short<bool>(answer->receive_queue(peer, kAnswerQueue), peer, id);
    if (!answered) return false;
    fits = *answered;
  } else if (!send_short(answer->send_queue(peer, kAnswerQueue), fits, id)) {
    return false;
  }
  answer.reset();
  if (!fits) refuse_length(task);
  std::shared_ptr<BoundPlan>& plan = pair_with(peer).plans[sends ? 1 : 0];
  if (!plan)
    plan = std::make_shared<BoundPlan>(std::make_shared<const Plan>(plan_message(rank_, peer, sends)),
                                       queues_, Traffic::messages, 1);
  const Call call = task.as_call();
  execution.emplace(*plan, call).keep_arguments();
  if (task.callers_work_) execution->follow(nullptr, devices_);
  execution->begin(id, nullptr);
  return true;
}

bool Messenger::move(MessageTask& task) {
  if (!task.transfer_) {
    if (!pair_with(task.args_.peer).announcements.have_drained()) return false;
    return task.settle(), true;
  }
  if (task.transfer_->answer) return pass_answer(task);
  Execution& execution = task.transfer_->execution.value();
  const bool moved = execution.advance();
  if (!execution.is_done()) return moved;
  execution.end();
  task.transfer_.reset();
  return task.settle(), true;
}

bool Messenger::advance() {
  bool moved = false;
  for (auto next = with_unannounced_.begin(); next != with_unannounced_.end();) {
    const int peer = *next++;
    const Tasks& sends = pair_with(peer).unannounced;
    try {
      while (!sends.empty() && announce(peer)) moved = true;
    } catch (const RunError&) {
      fail(sends.front());
      moved = true;
    }
  }
  const auto take_from = [&](int source) {
    try {
      moved |= source != rank_ && take_announcements(source);
    } catch (const RunError&) {
      // It is beyond reach, which the next inspection tells the receives that name it.
    }
  };
  const int ranks = queues_.team().size();
  for (int looked = 0; posted_for_any_ > 0 && looked < ranks; ++looked)
    take_from(next_source_ = (next_source_ + 1) % ranks);
  for (auto next = awaited_.begin(); next != awaited_.end();) {
    const int source = *next;
    take_from(source);
    next = awaited_.upper_bound(source);
  }
  for (auto next = moving_.begin(); next != moving_.end();) {
    const auto current = next++;
    try {
      if (!move(**current)) continue;
      (*current)->stalled_ = (*current)->peer_absent_ = 0;
      if ((*current)->is_settled()) moving_.erase(current);
    } catch (const RunError&) {
      fail(*current);
    }
    moved = true;
  }
  return moved;
}

}  // namespace collc
