#include "runtime/python/team_group.h"

#include "runtime/core/environment.h"
#include "runtime/core/subteams.h"
#include "runtime/python/completions.h"
#include "runtime/python/signals.h"

namespace collc::python {
namespace {

static_assert(static_cast<int>(Transfer::Kind::alltoall) == static_cast<int>(CollectiveKind::alltoall),
              "the kinds before it have the same order");

/// Returns `use(args)`.
template <class Use>
auto with_args(const Transfer& transfer, Use use) {
  const auto kind = transfer.kind == Transfer::Kind::barrier ? CollectiveKind::barrier
                                                             : static_cast<CollectiveKind>(transfer.kind);
  std::optional<Counts> sent;
  std::optional<Counts> received;
  return use(CollectiveArgs{
      kind, transfer.input, transfer.output, transfer.peer, transfer.op,
      detail::Group::layout_of(transfer.sent.empty() ? nullptr : &sent.emplace(transfer.sent)),
      detail::Group::layout_of(transfer.received.empty() ? nullptr : &received.emplace(transfer.received))});
}

std::optional<double> timeout_of(const Transfer& transfer) {
  return transfer.timeout > 0 ? std::optional(transfer.timeout) : std::nullopt;
}

class TeamGroup final : public ProcessGroup {
 public:
  explicit TeamGroup(Team::Owner team) : group_(std::make_shared<detail::Group>(std::move(team))) {}

  void run(const Transfer& collective) override {
    with_args(collective,
              [&](const CollectiveArgs& args) { group_->team().run(args, timeout_of(collective)); });
  }

  std::shared_ptr<Operation> start(std::span<const Transfer> transfers,
                                   Operation::Completion completion) override {
    if (transfers.empty()) return start(std::array{Transfer{Transfer::Kind::barrier}}, std::move(completion));
    // Once one has started, its buffers must last, so no later one may be refused.
    for (const Transfer& transfer : transfers.subspan(1))
      with_args(transfer, [&](const CollectiveArgs& args) { group_->team().plan(args); });
    auto call = std::make_shared<StartedCall>(group_, std::move(completion));
    Completions::instance().add(call, [&](std::function<void()> on_settled) {
      for (const Transfer& transfer : transfers.first(transfers.size() - 1)) start_one(transfer, nullptr);
      return start_one(transfers.back(), std::move(on_settled));
    });
    return call;
  }

  void set_timeout(double seconds) override { group_->team().set_timeout(seconds); }
  std::vector<int> world_ranks() const override { return group_->team().membership().world_ranks(); }
  void abort() override { group_->team().abort(); }

  std::unique_ptr<ProcessGroup> subgroup(std::span<const int> ranks) override {
    std::uint64_t name = 0;
    for (const int rank : ranks) name = hash_with(name, rank);
    const std::lock_guard lock(subgroups_mutex_);
    return std::make_unique<TeamGroup>(subteam(group_->team(), ranks, hash_with(name, subgroups_[name]++)));
  }

  std::vector<int> agree_on_absent(std::span<const int> excluded) override {
    return agree_on_survivors(group_->team(), excluded).absent;
  }

 private:
  Task::Pointer start_one(const Transfer& transfer, std::function<void()> on_settled) {
    Team& team = group_->team();
    TaskOptions options{timeout_of(transfer), std::move(on_settled), true, transfer.stream};
    if (transfer.kind == Transfer::Kind::send)
      return team.start(MessageArgs::to_send(transfer.input, transfer.peer, transfer.tag),
                        std::move(options));
    if (transfer.kind == Transfer::Kind::receive)
      return team.start(MessageArgs::to_receive(transfer.output, transfer.peer, transfer.tag),
                        std::move(options));
    return with_args(transfer,
                     [&](const CollectiveArgs& args) { return team.start(args, std::move(options)); });
  }

  std::shared_ptr<detail::Group> group_;
  std::mutex subgroups_mutex_;
  std::unordered_map<std::uint64_t, int> subgroups_;  ///< how many have had the same ranks
};

}  // namespace

std::unique_ptr<ProcessGroup> connect_process_group(Bootstrap& ranks, double timeout) {
  Consensus consensus(ranks);
  TeamOptions options = team_options(consensus, "", timeout);
  options.on_idle = check_signals;
  options.moves_in_background = true;
  return std::make_unique<TeamGroup>(Team::connect(consensus, std::move(options)));
}

}  // namespace collc::python
