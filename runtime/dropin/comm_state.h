// What stands behind one MPI communicator. Whether a call goes to MPI instead depends only on what all ranks
// know alike, or on arguments that are erroneous anyway.
#pragma once

#include "runtime/core/team.h"
#include "runtime/dropin/disabled_calls.h"
#include "runtime/dropin/mpi_collective.h"
#include "runtime/dropin/report.h"

namespace collc::dropin {

/// MPI lets only one thread at a time start a communicator's collectives, so this needs no lock.
class CommState {
 public:
  /// Collective. If set-up fails, it does so on all ranks, and the result declines every call.
  static std::shared_ptr<CommState> connect(const collc_host& host);
  CommState(int rank, std::string refusal) : rank_(rank), refusal_(std::move(refusal)) {}
  /// Any thread may call this.
  std::shared_ptr<CommState> derive(MPI_Comm comm, std::span<const int> ranks, int rank, std::uint64_t id);

  /// For the report.
  bool counts_calls() const { return counts_calls_; }
  bool takes_calls() const { return takes_calls_; }
  /// Why every rank gives the call to MPI, whatever its size; null if it need not.
  const char* refusal(const collc_arguments& arguments);
  /// Whether MPI has found a call's datatypes valid before we see it.
  bool has_checked_types() const { return settings_->accepts == nullptr; }
  bool has_users_schedules() const { return settings_->folder && !settings_->folder->entries().empty(); }
  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Blocking calls and others have a team each. Open MPI starts non-blocking calls of its own, at moments
  /// that differ between ranks, and persistent ones may start in any order.
  Team& blocking_team() { return blocking_ ? *blocking_ : *(blocking_ = make_team(0, true)); }
  std::shared_ptr<Team> team_for(collc_mode mode);

  /// For the program's own sends and receives; none if the communicator is left to MPI. Any thread may call
  /// it.
  std::optional<std::uint32_t> group_of_messages(Recorder& recorder);

  /// So that a short uneven call allocates nothing.
  struct Blocks {
    std::vector<Extent> extents;
    UnevenBlocks blocks;
  };
  Blocks& blocks_of_blocking_call() { return blocks_; }

  /// Neighbourhood collectives have teams of their own, since a rank with no edges may leave one out.
  struct Exchange {
    std::shared_ptr<Team> team;
    std::shared_ptr<BoundPlan> plan;
  };
  Exchange exchange_for(collc_mode mode);
  /// Once such a call has not been refused.
  const Neighborhood& neighbors() const { return neighbors_.value(); }

  /// In place of a size that only some ranks know. An `optional` would cost a short call a tenth of its time.
  static constexpr std::size_t kUnknownSize = SIZE_MAX;
  /// Calls `use`, which must choose a plan before it sends anything. If the call is for MPI after all, it
  /// returns why.
  template <class Use>
  const char* attempt(collc_function function, collc_mode mode, int root, std::size_t size, Use use) {
    if (has_exceptions_) {
      if (const char* reason = exception_for({function, mode, root, size})) return reason;
    }
    try {
      use();
      return nullptr;
    } catch (const RunError&) {
      throw;
    } catch (const Error& error) {
      note_unplannable({function, mode, root, size}, error);
      return kNoPlan;
    }
  }

 private:
  static constexpr const char* kNoPlan = "no schedule could be made";

  /// What a communicator shares with those that are derived from it.
  struct Settings {
    TeamOptions options;
    ScheduleFolder::Pointer folder;
    DisabledCalls disabled;
    decltype(collc_host::accepts) accepts = nullptr;
    decltype(collc_host::health_of) health_of = nullptr;
    std::mutex mutex;
    std::unordered_map<std::uint64_t, std::uint64_t> derived;  ///< how many had the same ranks and id
  };
  using CallKey = std::tuple<collc_function, collc_mode, int, std::size_t>;

  void admit(MPI_Comm comm, std::shared_ptr<Settings> settings, Membership membership);
  [[gnu::noinline]] const char* exception_for(const CallKey& key) const;
  [[gnu::noinline]] Team::Owner make_team(std::uint64_t number, bool blocks) const;
  [[gnu::noinline]] void note_unplannable(const CallKey& key, const Error& error);

  int rank_;
  bool counts_calls_ = rank_ == 0 && Report::instance() != nullptr;
  int size_ = 0;
  bool takes_calls_ = false;
  bool has_exceptions_ = false;  ///< whether some calls are disabled, or have no plan
  Team::Owner blocking_;
  Blocks blocks_;
  std::string refusal_;
  std::shared_ptr<Settings> settings_;
  std::shared_ptr<MPI_Comm> comm_;  ///< teams may outlive it
  std::optional<Membership> membership_;
  std::shared_ptr<Team> nonblocking_;
  std::optional<Neighborhood> neighbors_;
  std::array<Exchange, 2> exchanges_;  ///< for blocking and non-blocking calls
  std::uint64_t persistent_teams_ = 0;
  std::mutex nonblocking_mutex_;
  std::set<CallKey> unplannable_;
  std::atomic<std::int64_t> group_of_messages_ = -1;
};

}  // namespace collc::dropin

struct collc_comm {
  std::shared_ptr<collc::dropin::CommState> state;
};
