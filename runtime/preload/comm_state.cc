#include <fmt/core.h>

#include "compiler/support/text.h"
#include "runtime/api/environment.h"
#include "runtime/preload/preload.h"

namespace collc::preload {
namespace {

/// Each takes a worker, descriptors and slots, which the program may need for itself.
constexpr int kMostSessions = 32;

}  // namespace

CommState::CommState(MPI_Comm communicator, Commons& commons) : bootstrap_(communicator) {
  int is_inter = 0;
  check_mpi(PMPI_Comm_test_inter(communicator, &is_inter), "examine a communicator");
  is_inter_ = is_inter != 0;
  if (is_inter_ || size() == 1) {
    refusal_ = is_inter_ ? "an intercommunicator" : "a communicator of one rank";
    return;
  }
  try {
    SessionOptions options = session_options({}, bootstrap_);
    const std::vector<std::string> obstacles = bootstrap_.gather_results([&] {
      const std::lock_guard lock(commons.mutex);
      if (!commons.context) commons.context = std::make_shared<const ucx::Context>();
      options.context = commons.context;
      return commons.sessions < kMostSessions
                 ? ""
                 : fmt::format("a rank has {} other communicators in use", kMostSessions);
    });
    refusal_ = std::ranges::max(obstacles);
    if (!refusal_.empty()) return;
    dispatcher_.emplace(session_.emplace(bootstrap_, std::move(options)), schedules_directory());
    handled_.resize(dispatcher_->rules().size() * kFunctions.size());
  } catch (const Error& error) {
    if (!bootstrap_.is_agreed(std::current_exception())) throw;
    refusal_ = "set-up failed";
    if (rank() == 0)
      fmt::print(stderr, "collc: warning: a communicator's collectives go to MPI, since set-up failed: {}\n",
                 error.what());
  }
}

void CommState::run(int function, CollectiveKind kind, int root, Placement placement, const Call& call) {
  const Dispatcher::Choice& choice = dispatcher_->choose(kind, root, placement, call);
  session_->run(*choice.routine, call);
  ++handled_[choice.rule * kFunctions.size() + function];
}

void CommState::note_fallback(int function, std::string_view reason) {
  if (rank() == 0) ++fallbacks_[{kFunctions[function], fmt::format("went to MPI: {}", reason)}];
}

void CommState::add_to(Tally& tally) const {
  for (const auto& [what, calls] : fallbacks_) tally.calls[what] += calls;
  if (rank() != 0 || !dispatcher_) return;
  tally.remarks.insert(dispatcher_->remarks().begin(), dispatcher_->remarks().end());
  for (std::size_t i = 0; i < handled_.size(); ++i) {
    if (handled_[i] == 0) continue;
    const Rule& rule = dispatcher_->rules()[i / kFunctions.size()];
    tally.calls[{kFunctions[i % kFunctions.size()], fmt::format("handled by {}", printable(rule.name))}] +=
        handled_[i];
  }
}

}  // namespace collc::preload
