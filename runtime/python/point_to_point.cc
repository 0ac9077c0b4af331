#include "runtime/python/point_to_point.h"

#include <fmt/core.h>

#include <future>
#include <thread>

#include "compiler/compile.h"
#include "compiler/support/clock.h"
#include "compiler/support/units.h"
#include "runtime/python/signals.h"

namespace collc::python {
namespace {

constexpr auto kPollInterval = std::chrono::microseconds(100);

const RankSchedule& broadcast_to_one(int rank) {
  static const auto& parts =
      *new std::vector(RankSchedule::split(compile_unverified(built_in_algorithm("broadcast/binomial"),
                                                              {.ranks = 2, .placement = Placement::in_place}),
                                           std::array{0, 1}, true));
  return parts[rank];
}

/// The team of two knows nothing of the group's numbers.
std::exception_ptr with_real_ranks(const std::exception_ptr& error, int sender, int receiver, int tag) {
  try {
    throw_packed_error(
        pack_error(error),
        fmt::format("from rank {} to rank {} with tag {}, which are ranks 0 and 1 in what follows: ", sender,
                    receiver, tag));
  } catch (const Error&) {
    return std::current_exception();
  }
}

}  // namespace

/// A thread of its own looks for a sender, since no team has a call to wait in until then.
class PointToPoint::AnySourceReceive final : public Operation {
 public:
  AnySourceReceive(std::shared_ptr<PointToPoint> owner, Transfer transfer, Completion completion)
      : owner_(std::move(owner)), transfer_(std::move(transfer)), completion_(std::move(completion)) {}

  void run() {
    std::shared_ptr<StartedCall> call;
    try {
      for (const double start = clock_seconds(); !(call = match(clock_seconds() - start));)
        std::this_thread::sleep_for(kPollInterval);
    } catch (const std::exception&) {
      completion_(std::current_exception(), 0);
    }
    completion_ = nullptr;
    if (call) call->wait(0);
    done_.set_value();
  }

  bool wait(double seconds) override {
    for (const double start = clock_seconds();
         is_done_.wait_for(kPollInterval * 100) != std::future_status::ready; check_signals()) {
      if (seconds > 0 && clock_seconds() > start + seconds) return false;
    }
    return true;
  }

 private:
  std::shared_ptr<StartedCall> match(double waited) {
    const std::lock_guard lock(owner_->mutex_);
    const Membership& ranks = owner_->ranks_;
    for (int sender = 0; sender < ranks.size(); ++sender) {
      if (sender == ranks.rank) continue;
      const Channel& channel = owner_->channel(sender, ranks.rank, transfer_.tag);
      if (channel.group->team().has_message_for(*channel.plan))
        return owner_->start_with(sender, transfer_, completion_);
    }
    if (const double timeout = owner_->options_.timeout; timeout > 0 && waited > timeout)
      throw TimeoutError(fmt::format("no rank has sent to rank {} with tag {} for {}", ranks.rank,
                                     transfer_.tag, format_time(timeout)));
    return nullptr;
  }

  std::shared_ptr<PointToPoint> owner_;
  Transfer transfer_;
  Completion completion_;
  std::promise<void> done_;
  std::shared_future<void> is_done_ = done_.get_future();
};

PointToPoint::Channel& PointToPoint::channel(int sender, int receiver, int tag) {
  const std::array key{sender, receiver, tag};
  if (const auto known = channels_.find(key); known != channels_.end()) return known->second;
  Team::Owner team =
      Team::make(Context::instance(),
                 ranks_.subset(hash_with(ranks_.id, sender, receiver, tag), std::array{sender, receiver}),
                 options_, nullptr);
  std::shared_ptr<BoundPlan> plan = team->bind(broadcast_to_one(team->rank()), Placement::in_place);
  return channels_[key] = {std::make_shared<detail::Group>(std::move(team)), std::move(plan)};
}

std::shared_ptr<StartedCall> PointToPoint::start_with(int peer, const Transfer& transfer,
                                                      Operation::Completion completion) {
  const bool sends = transfer.kind == Transfer::Kind::send;
  const int sender = sends ? ranks_.rank : peer;
  const int receiver = sends ? peer : ranks_.rank;
  Channel& pair = channel(sender, receiver, transfer.tag);
  void* data = sends ? const_cast<void*>(transfer.input.data) : transfer.output.data;
  Call call{data, data, sends ? transfer.input.count : transfer.output.count, DataType::uint8};
  if (call.count == 0) call = {&pair.token, &pair.token, 1, DataType::boolean};
  const Team::Ticket ticket = pair.group->team().start(*pair.plan, call);
  return std::make_shared<StartedCall>(
      pair.group, ticket,
      [self = shared_from_this(), completion = std::move(completion), sender, receiver, tag = transfer.tag](
          const std::exception_ptr& error, int source) {
        completion(error ? with_real_ranks(error, sender, receiver, tag) : nullptr, source);
      },
      sender);
}

std::shared_ptr<Operation> PointToPoint::start(const Transfer& transfer, Operation::Completion completion) {
  if (transfer.kind == Transfer::Kind::receive && transfer.peer == Transfer::kAnyRank) {
    auto receive = std::make_shared<AnySourceReceive>(shared_from_this(), transfer, std::move(completion));
    std::thread([receive] { receive->run(); }).detach();
    return receive;
  }
  if (transfer.peer < 0 || transfer.peer >= ranks_.size() || transfer.peer == ranks_.rank)
    throw UsageError(fmt::format("the peer of rank {} must be another of the {} ranks, and not {}",
                                 ranks_.rank, ranks_.size(), transfer.peer));
  std::unique_lock lock(mutex_);
  std::shared_ptr<StartedCall> call = start_with(transfer.peer, transfer, std::move(completion));
  lock.unlock();
  Background::instance().add(call);
  return call;
}

void PointToPoint::set_timeout(double seconds) {
  const std::lock_guard lock(mutex_);
  options_.timeout = seconds;
  for (const auto& [key, channel] : channels_) channel.group->team().set_timeout(seconds);
}

}  // namespace collc::python
