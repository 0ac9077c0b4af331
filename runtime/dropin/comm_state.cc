#include "runtime/dropin/comm_state.h"

#include <fmt/core.h>

#include <thread>

#include "compiler/support/text.h"
#include "runtime/core/environment.h"
#include "runtime/core/flight_record.h"
#include "runtime/dropin/datatypes.h"
#include "runtime/dropin/erroneous_call.h"
#include "runtime/dropin/functions.h"
#include "runtime/engine/exchange_plan.h"
#include "runtime/mpi/mpi_bootstrap.h"

namespace collc::dropin {
namespace {

/// Teams with lower numbers are for blocking and non-blocking calls, among all ranks and among neighbours.
constexpr std::uint64_t kFirstPersistentTeam = 4;

class HostBootstrap final : public Bootstrap {
 public:
  explicit HostBootstrap(const collc_host& host) : host_(host) {}

  int rank() const override { return host_.rank; }
  int size() const override { return host_.size; }

  std::vector<std::string> allgather(std::string_view mine) override {
    const std::size_t own_length = mine.size();
    std::vector<std::size_t> lengths(size());
    check_mpi(host_.allgather(host_.context, &own_length, lengths.data(), sizeof(own_length)),
              "exchange lengths");
    std::string padded(mine);
    padded.resize(std::ranges::max(lengths));
    std::string bytes(padded.size() * size(), '\0');
    if (!padded.empty())
      check_mpi(host_.allgather(host_.context, padded.data(), bytes.data(), static_cast<int>(padded.size())),
                "exchange addresses");
    std::vector<std::string> all(size());
    for (std::size_t rank = 0; rank < all.size(); ++rank)
      all[rank] = bytes.substr(rank * padded.size(), lengths[rank]);
    return all;
  }

 private:
  const collc_host& host_;
};

}  // namespace

std::shared_ptr<CommState> CommState::connect(const collc_host& host) {
  auto state = std::make_shared<CommState>(host.rank, "");
  const auto shared = std::make_shared<Settings>();
  Settings& settings = *shared;
  settings.accepts = host.accepts;
  settings.health_of = host.health_of;
  read_internal_types_with(host);
  write_with_flight_records([](const char* /*folder*/) {
    if (Report* report = Report::instance()) report->print(Context::instance().self().world_rank);
  });
  HostBootstrap bootstrap(host);
  Consensus ranks(bootstrap);
  try {
    settings.options = team_options(ranks);
    settings.options.is_guest = true;
    ranks.require_same_result("COLLC_DISABLE", [&] {
      const std::string list = environment_variable("COLLC_DISABLE");
      settings.disabled = DisabledCalls(list);
      return in_quotes(list);
    });
    Context& context = Context::instance();
    // Two yields in a row would let a turn pass with no look at our queues.
    settings.options.on_idle = [progress = host.progress, &context] {
      if (progress == nullptr) keep_mpi_moving();
      if ((progress == nullptr || !progress()) && context.is_oversubscribed()) std::this_thread::yield();
    };
    Membership membership = Membership::connect(context, ranks, settings.options);
    settings.folder = agree_on_schedules(ranks, membership, settings.options.schedules);
    context.begin_recording(membership,
                            host.sees_messages ? profile::Host::mpi_with_messages : profile::Host::mpi);
    state->admit(host.comm, shared, std::move(membership));
  } catch (const Error& error) {
    state->refusal_ = "set-up failed";
    if (host.rank == 0 || !ranks.is_agreed(std::current_exception()))
      fmt::print(stderr, "collc: warning: collectives go to MPI, since set-up failed: {}\n", error.what());
  }
  return state;
}

// MPI gives an id out again. But the ranks of a group have all made the same number of communicators with it.
std::shared_ptr<CommState> CommState::derive(MPI_Comm comm, std::span<const int> ranks, int rank,
                                             std::uint64_t id) {
  auto state = std::make_shared<CommState>(rank, refusal_);
  if (!refusal_.empty()) return state;
  for (const int member : ranks) id = hash_with(id, member);
  const std::lock_guard lock(settings_->mutex);
  state->admit(comm, settings_,
               membership_->subset(hash_with(membership_->id, id, settings_->derived[id]++), ranks));
  return state;
}

void CommState::admit(MPI_Comm comm, std::shared_ptr<Settings> settings, Membership membership) {
  comm_ = std::make_shared<MPI_Comm>(comm);
  settings_ = std::move(settings);
  size_ = membership_.emplace(std::move(membership)).size();
  // MPI may know nothing of a device's memory, so then we copy for a lone rank too.
  takes_calls_ = size_ > 1 || has_device_driver();
  has_exceptions_ = !settings_->disabled.empty();
}

const char* CommState::refusal(const collc_arguments& arguments) {
  if (!refusal_.empty()) return refusal_.c_str();
  if (!takes_calls_) return "a communicator of one rank";
  if (is_among_neighbors(arguments.function)) {
    if (!neighbors_) neighbors_ = Neighborhood::of(arguments.comm, rank_);
    return !neighbors_ || is_erroneous(arguments, *neighbors_, settings_->accepts) ? "invalid arguments"
                                                                                   : nullptr;
  }
  return is_erroneous(arguments, rank_, size(), settings_->accepts) ? "invalid arguments" : nullptr;
}

const char* CommState::exception_for(const CallKey& key) const {
  const auto& [function, mode, root, size] = key;
  if (settings_->disabled.contains(function, size != kUnknownSize ? std::optional(size) : std::nullopt))
    return "COLLC_DISABLE says so";
  return unplannable_.contains(key) ? kNoPlan : nullptr;
}

Team::Owner CommState::make_team(std::uint64_t number, bool blocks) const {
  Membership membership = *membership_;
  membership.id = hash_with(membership.id, number);
  TeamOptions options = settings_->options;
  if (!blocks) options.on_idle = nullptr;  // MPI's own progress is what tests these calls
  options.check_for_interruption = [weak = std::weak_ptr(comm_), health_of = settings_->health_of] {
    const std::shared_ptr<MPI_Comm> comm = weak.lock();
    const collc_outcome health = comm && health_of != nullptr ? health_of(*comm) : collc_done;
    if (health == collc_revoked) throw AbortedError("MPI has revoked the communicator");
    if (health == collc_lost_rank) throw PeerLostError("MPI has lost a rank of the communicator");
  };
  return Team::make(Context::instance(), std::move(membership), std::move(options), settings_->folder);
}

std::shared_ptr<Team> CommState::team_for(collc_mode mode) {
  if (mode == collc_persistent) return make_team(kFirstPersistentTeam + persistent_teams_++, false);
  const std::lock_guard lock(nonblocking_mutex_);
  return nonblocking_ ? nonblocking_ : nonblocking_ = make_team(1, false);
}

std::optional<std::uint32_t> CommState::group_of_messages(Recorder& recorder) {
  if (!membership_) return std::nullopt;
  // Two threads may both add it, and the reader takes the two for one.
  if (group_of_messages_ < 0) group_of_messages_ = recorder.add_group(membership_->id, *membership_);
  return group_of_messages_.load();
}

CommState::Exchange CommState::exchange_for(collc_mode mode) {
  Exchange own;
  Exchange& exchange = mode == collc_persistent ? own : exchanges_[mode];
  if (exchange.plan) return exchange;
  exchange.team = mode == collc_persistent ? team_for(mode) : make_team(2 + mode, mode == collc_blocking);
  exchange.plan = exchange.team->bind(plan_exchange("an exchange with the neighbours", rank_,
                                                    neighbors().destinations, neighbors().sources, true));
  return exchange;
}

void CommState::note_unplannable(const CallKey& key, const Error& error) {
  if (rank_ == 0 && unplannable_.empty())
    fmt::print(stderr, "collc: warning: a call goes to MPI: {}\n", error.what());
  unplannable_.insert(key);
  has_exceptions_ = true;
}

}  // namespace collc::dropin
